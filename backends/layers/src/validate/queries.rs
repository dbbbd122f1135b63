//! The checks on queries.

use std::ops::Range;

use halcyte_hal::*;

use super::Check;
use super::descs::{aligned, has};
use super::list::{Checker, Step, Use};
use super::objects::{Id, Kind, Object, Serial};
use crate::Command;

impl Checker<'_> {
    pub(super) fn queries(
        &mut self,
        set: QuerySetId,
        queries: &Range<u32>,
        wanted: Option<QueryKind>,
    ) -> Check<Serial> {
        ensure!(self.recorded.queue != Queue::Transfer, "the transfer queue has no queries");
        let (serial, Object { name, kind: Kind::QuerySet(kind, count), .. }) = self.object(Id::QuerySet(set))? else {
            return Err(format!("{set:?} is no query set"));
        };
        ensure!(wanted.is_none_or(|wanted| wanted == *kind), "{name} is of the wrong kind");
        ensure!(!queries.is_empty() && queries.end <= *count, "{queries:?} is not within {name}");
        Ok(serial)
    }

    /// The counters of a set of statistics queries.
    fn counters(&mut self, set: QuerySetId) -> Check<Option<Statistics>> {
        Ok(match self.object(Id::QuerySet(set))?.1.kind {
            Kind::QuerySet(QueryKind::Statistics(counters), _) => Some(counters),
            _ => None,
        })
    }

    /// Checks a command on a query that may come in a pass or outside one.
    pub(super) fn query_command(&mut self, command: &Command<'_>, in_pass: bool) -> Check {
        let (set, query, kind) = match *command {
            Command::WriteTimestamp { set, query } => {
                if in_pass {
                    has(self.info, Features::TIMESTAMPS_IN_PASSES)?;
                }
                (set, query, QueryKind::Timestamp)
            }
            Command::BeginStatisticsQuery { set, query } => {
                ensure!(self.recorded.queue == Queue::Main, "only the main queue has statistics queries");
                let counters = self.counters(set)?.ok_or("the set is of the wrong kind")?;
                ensure!(self.recorded.statistics.replace((set, query, in_pass)).is_none(), "another query is counting");
                (set, query, QueryKind::Statistics(counters))
            }
            Command::EndStatisticsQuery { set, query } => {
                ensure!(
                    self.recorded.statistics.take() == Some((set, query, in_pass)),
                    "that query did not begin here"
                );
                return Ok(());
            }
            _ => return Ok(()),
        };
        let set = self.queries(set, &(query..query.saturating_add(1)), Some(kind))?;
        self.step(Step::WriteQuery(set, query))
    }

    pub(super) fn resolve(
        &mut self,
        id: QuerySetId,
        counters: Option<Statistics>,
        queries: &Range<u32>,
        (buffer, offset): (BufferId, u64),
    ) -> Check {
        let set = self.queries(id, queries, None)?;
        ensure!(self.counters(id)? == counters, "the set does not have the counters {counters:?}");
        aligned("the offset", offset, 256)?;
        let size = counters.map_or(8, Statistics::result_size) * queries.len() as u64;
        self.buffer(BufferRange::new(buffer, offset, size), Use::COPY_TARGET)?;
        self.step(Step::ResolveQueries(set, queries.clone()))
    }
}
