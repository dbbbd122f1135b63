//! The shader binding table: how a top level lays out its hit groups, and the table that each command gets.
//!
//! A top level's layout is fixed when it is created, and does not depend on any pipeline. So a table that is written as a
//! command is recorded stays right, whatever updates run before that command or between the submits of a recording.

use halcyte_shader::rays::RAY_TYPES;

use super::{BottomLevel, TopLevel};
use crate::args::binding::Binder;
use crate::device::core::Core;
use crate::encoder::Recorder;
use crate::error::{Name, within};
use crate::hal::extension::{SHADER_TABLE_ALIGNMENT, ShaderGroupHandle, ShaderTable};
use crate::pipeline::{RayGroups, Typed};
use crate::{AnySampler, Args, Error, Result, TextureView, UntypedSpan};

/// What one list of an instance needs of the table. It stands for a record of each ray type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Row {
    pub hit_group: u32,
    pub boxes: bool,
}

/// The rows of a top level. Instances whose lists need the same rows share them.
pub(super) struct Layout {
    rows: Vec<Row>,
    /// For each bottom level's key and hit group that an instance may have, in order, its first record.
    offsets: Vec<((usize, u32), u32)>,
}

impl Layout {
    /// `uses` are distinct, and in the order of their keys and then of their hit groups.
    pub fn new(name: Name<'_>, uses: &[(&BottomLevel, u32)]) -> Result<Self> {
        let needs = |&(bottom, first): &(&BottomLevel, u32)| -> Vec<_> {
            bottom.rows().iter().map(|row| Row { hit_group: row.hit_group.saturating_add(first), ..*row }).collect()
        };
        let mut runs: Vec<_> = uses.iter().map(needs).zip(0..).collect();
        let mut offsets: Vec<_> = uses.iter().map(|(bottom, hit_group)| ((bottom.key(), *hit_group), 0)).collect();
        // In falling order, a run comes after those that start with it.
        runs.sort_unstable_by(|a, b| b.cmp(a));
        let (mut rows, mut start) = (Vec::new(), 0);
        for (run, position) in runs {
            if !rows[start..].starts_with(&run) {
                start = rows.len();
                rows.extend(run);
            }
            // An instance has 24 bits for its offset.
            within(
                name,
                "the number of lists in its shader binding table",
                start as u64,
                (1 << 24) / RAY_TYPES as u64 - 1,
            )?;
            offsets[position].1 = (start * RAY_TYPES) as u32;
        }
        Ok(Self { rows, offsets })
    }

    /// The first record of an instance, if the top level was created for such a one.
    pub fn offset(&self, bottom: &BottomLevel, hit_group: u32) -> Option<u32> {
        let position = self.offsets.binary_search_by_key(&(bottom.key(), hit_group), |entry| entry.0).ok()?;
        Some(self.offsets[position].1)
    }
}

/// Finds the top levels among a command's arguments, which must have one layout.
#[derive(Default)]
struct Scenes(Option<TopLevel>);

impl Binder for Scenes {
    fn span(&mut self, span: &UntypedSpan<'_>, _write: bool) -> Result<u64> {
        match (TopLevel::stored_in(span.buffer), &self.0) {
            (Some(top), Some(first)) if top.layout().rows != first.layout().rows => {
                let problem = format!(
                    "it is traced along with {}, which has other hit groups. Give each the other's instances as its \
                     `spares`",
                    first.name()
                );
                return Err(Error::invalid(top.name(), problem));
            }
            (found, None) => self.0 = found,
            _ => {}
        }
        Ok(0)
    }

    fn texture(&mut self, _view: &TextureView, _storage: bool) -> Result<u64> {
        Ok(0)
    }

    fn sampler(&mut self, _sampler: &AnySampler) -> Result<u64> {
        Ok(0)
    }
}

/// Checks that the pipeline has a hit group of the right kind for each row.
fn check_rows(pipeline: Name<'_>, groups: &RayGroups, top: &TopLevel) -> Result<()> {
    let suits = |row: &&Row| groups.hit_groups.get(row.hit_group as usize).is_some_and(|it| it.boxes == row.boxes);
    let Some(&Row { hit_group, boxes }) = top.layout().rows.iter().find(|row| !suits(row)) else { return Ok(()) };
    let problem = match groups.hit_groups.len() {
        count if count <= hit_group as usize => format!("and {pipeline} has {count} hit groups"),
        _ if boxes => format!("which has no intersection shader in {pipeline}"),
        _ => format!("which is for boxes in {pipeline}"),
    };
    let kind = if boxes { "boxes" } else { "triangles" };
    Err(Error::invalid(top.name(), format!("it has {kind} in hit group {hit_group}, {problem}")))
}

impl Recorder {
    /// Writes the table of a command beside its arguments.
    pub(super) fn stage_table<A: Args>(
        &mut self,
        core: &Core,
        pipeline: &Typed,
        groups: &RayGroups,
        args: &A,
    ) -> Result<ShaderTable> {
        const RECORD: usize = size_of::<ShaderGroupHandle>();
        const ALIGNMENT: usize = SHADER_TABLE_ALIGNMENT as usize / RECORD;
        let (upload, mut scenes) = (&mut self.cmd().upload, Scenes::default());
        if groups.traces {
            upload.visit(pipeline, args, &mut scenes)?;
        }
        scenes.0.iter().try_for_each(|top| check_rows(pipeline.name(), groups, top))?;
        let rows = scenes.0.as_ref().map_or(&[][..], |top| &top.layout().rows);

        let (misses, hit_count) = (ALIGNMENT, rows.len() * RAY_TYPES);
        let hits = misses + groups.misses.len().next_multiple_of(ALIGNMENT);
        let (slice, bytes) = upload.args.stage(core, ((hits + hit_count) * RECORD) as u64, SHADER_TABLE_ALIGNMENT)?;
        let records: &mut [ShaderGroupHandle] = bytes.as_chunks_mut().0;
        records[0] = groups.generation;
        records[misses..][..groups.misses.len()].copy_from_slice(&groups.misses);
        // No ray reaches the records of the other ray types.
        for (row, records) in rows.iter().zip(records[hits..].chunks_exact_mut(RAY_TYPES)) {
            let handles = &groups.hit_groups[row.hit_group as usize].handles;
            records[..handles.len()].copy_from_slice(handles);
        }
        let at = |record: usize| slice.range.offset + (record * RECORD) as u64;
        let table = ShaderTable::new(slice.range.buffer, at(0));
        Ok(table.misses((at(misses), groups.misses.len() as u32)).hits((at(hits), hit_count as u32)))
    }
}
