//! Running a compiled graph: cutting it into encoders, having them recorded, and submitting them.

use halcyte::{Point, Queue};

use crate::compiled::Compiled;
use crate::declared::Source;
use crate::pass::Body;
use crate::plan::span;
use crate::record::{Part, RunData, Segment};
use crate::timing::MOST_TIMED;
use crate::{Graph, Result};

impl<T> Graph<T> {
    /// Records every pass on this thread, submits them, and gives the point at which all are done. It does not wait
    /// for the GPU.
    ///
    /// Unless the graph has changed, is timed or has queries, this allocates nothing.
    ///
    /// If a pass fails, nothing is submitted.
    ///
    /// # Errors
    ///
    /// Those of [`compile`](Self::compile). [`Error::NotNamed`](crate::Error::NotNamed) if a pass uses what it did not
    /// declare, [`Error::Pass`](crate::Error::Pass) for any other error of a pass, and
    /// [`Error::InvalidResource`](crate::Error::InvalidResource) for an import that is missing, imported twice, or for
    /// another queue or device.
    #[doc(alias = "execute")]
    pub fn run(&mut self, data: &T) -> Result<Point> {
        self.run_parallel(data, 1, |_| {})
    }

    /// As [`run`](Self::run), with the passes cut into about `parts` parts that threads can record at once.
    ///
    /// `spawn` hands the parts to any threads that it likes. Those that it drops are then recorded on this thread.
    /// The parts continue each other, so they cost no further submissions.
    ///
    /// ```
    /// # let device = halcyte::Device::new()?;
    /// # let mut graph = halcyte_graph::Graph::new(&device);
    /// graph.run_parallel(&(), 4, |parts| {
    ///     std::thread::scope(|scope| parts.for_each(|part| drop(scope.spawn(|| part.record()))));
    /// })?;
    /// # Ok::<(), halcyte_graph::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn run_parallel(
        &mut self,
        data: &T,
        parts: usize,
        spawn: impl for<'a> FnOnce(&mut (dyn Iterator<Item = Part<'a, T>> + 'a)),
    ) -> Result<Point> {
        self.occlusion.clear();
        self.statistics.clear();
        let result = self.record(data, parts, spawn).and_then(|()| self.submit());
        if result.is_ok() {
            self.swap_histories();
        } else {
            self.occlusion.clear();
            self.statistics.clear();
        }
        self.release_frames();
        result
    }

    fn record(
        &mut self,
        data: &T,
        parts: usize,
        spawn: impl for<'a> FnOnce(&mut (dyn Iterator<Item = Part<'a, T>> + 'a)),
    ) -> Result<()> {
        self.compile()?;
        let Self { declared, compiled: Some(compiled), timing, debug_groups, .. } = self else {
            unreachable!("just compiled")
        };
        compiled.bindings.check_imports(declared)?;
        compiled.cut(parts);

        let Compiled { bindings, bodies, segments, .. } = compiled;
        let frame = RunData { data, declared, bindings, timed: timing.wanted()?, debug_groups: *debug_groups };
        // An open encoder holds back garbage, so none may outlive the run, whatever `spawn` or a pass does.
        let segments = Unsubmitted(segments);
        spawn(&mut share(&frame, segments.0, bodies));
        share(&frame, segments.0, bodies).for_each(Part::record);
        if let Some(Err(error)) =
            segments.0.iter_mut().find_map(|segment| segment.recorded.take_if(|recorded| recorded.is_err()))
        {
            return Err(error);
        }
        std::mem::forget(segments);
        Ok(())
    }

    fn submit(&mut self) -> Result<Point> {
        let Self { declared, compiled: Some(compiled), timing, last_point, occlusion, statistics, .. } = self else {
            unreachable!("just compiled")
        };
        let Compiled { bindings, segments, points, .. } = compiled;
        let (segments, device, start) = (Unsubmitted(segments), &declared.overrides.device, *last_point);
        let mut times = Vec::new();
        points.clear();
        for (batch, segments) in bindings.plan.batches.iter().zip(segments.0.chunk_by_mut(|a, b| a.batch == b.batch)) {
            // A run reuses the memory of the run before. That ended on the main queue.
            let waits = [
                batch.waits_for.map(|waited| points[waited as usize]),
                start.filter(|start| start.queue() != batch.queue),
            ];
            if let Some(Ok(first)) = &mut segments[0].recorded {
                waits.into_iter().flatten().try_for_each(|point| first.encoder.wait_for(point))?;
            }
            let recorded = segments.iter_mut().filter_map(|segment| segment.recorded.take()?.ok());
            let submitted = device.submit(recorded.map(|recorded| {
                times.extend(recorded.times);
                occlusion.extend(recorded.occlusion);
                statistics.extend(recorded.statistics);
                recorded.encoder
            }));
            if submitted.is_err() && bindings.plan.batches.iter().any(|batch| batch.queue != Queue::Main) {
                // The queues have not been joined, so no one point covers what was submitted.
                points.iter().try_for_each(|&point| device.wait(point))?;
            }
            points.push(submitted?);
        }
        timing.add(times);
        Ok(*last_point.insert(points[points.len() - 1]))
    }

    /// A surface cannot rebuild its swapchain while one of its frames is held.
    fn release_frames(&mut self) {
        for index in self.frames.drain(..) {
            let source = &mut self.declared.resources[index as usize].source;
            if let Source::Import(import) = source
                && import.is_frame()
            {
                *source = Source::Released(import.shape());
                self.compiled.iter_mut().for_each(|compiled| compiled.bindings.release(index));
            }
        }
    }
}

/// Drops whatever the segments still hold.
struct Unsubmitted<'a>(&'a mut [Segment]);

impl Drop for Unsubmitted<'_> {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|segment| segment.recorded = None);
    }
}

fn share<'a, T>(
    frame: &'a RunData<'a, T>,
    segments: &'a mut [Segment],
    mut bodies: &'a mut [Body<T>],
) -> impl Iterator<Item = Part<'a, T>> {
    segments.iter_mut().filter_map(move |segment| {
        Some(Part { frame, bodies: bodies.split_off_mut(..segment.positions.len())?, segment })
    })
}

impl<T> Compiled<T> {
    /// Cuts each batch into segments, so that there are about `parts` in all.
    fn cut(&mut self, parts: usize) {
        let (plan, parts) = (&self.bindings.plan, parts.max(1));
        if std::mem::replace(&mut self.cut_for, parts) == parts {
            return;
        }
        let most = plan.sequence.len().div_ceil(parts).clamp(1, MOST_TIMED) as u32;
        self.segments.clear();
        for (index, (batch, barriers)) in plan.batches.iter().zip(&plan.barriers.of_batches).enumerate() {
            let all = plan.positions(batch);
            let first_at = |at: u32| {
                barriers.start
                    + plan.barriers.list[span(barriers)].partition_point(|barrier| barrier.position < at) as u32
            };
            for start in (all.start..all.end.max(all.start + 1)).step_by(most as usize) {
                let end = all.end.min(start + most);
                let barriers = first_at(start)..if end == all.end { barriers.end } else { first_at(end) };
                self.segments.push(Segment {
                    batch: index,
                    positions: start..end,
                    barriers,
                    continues: start > all.start,
                    context: Default::default(),
                    recorded: None,
                });
            }
        }
    }
}
