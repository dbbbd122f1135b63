//! The explanation as an SVG picture. Its panels share one column for each step.

use std::fmt::{self, Display, Formatter, Write};
use std::time::Duration;

use halcyte::hal::{Access, Queue};

use super::{Bytes, Explanation, Slot, milliseconds, queue_name};
use crate::plan::{Origin, span};

const MARGIN: f64 = 20.0;
/// Where the columns start.
const LEFT: f64 = 190.0;
const COLUMN: f64 = 168.0;
/// Between the boxes of neighbouring columns, where barriers are drawn.
const GUTTER: f64 = 36.0;
const PASS_ROW: f64 = 40.0;
const ROW: f64 = 20.0;
const MEMORY_HEIGHT: f64 = 260.0;
/// A generous width for a character, since the viewer picks the font.
const CHARACTER: f64 = 7.0;

const RENDER: &str = "#bcd7f5";
const COMPUTE: &str = "#fbd9a8";
const OTHER: &str = "#dde1e6";
const INK: &str = "#1f2933";
const FAINT: &str = "#616e7c";
const BARRIER: &str = "#d1453b";
const LANE: &str = "#f5f7fa";
const TRANSIENTS: [&str; 8] = ["#a8d8b9", "#c9b8ea", "#f5b8c4", "#9fd8e0", "#ead98b", "#b5c4f0", "#f2c0a0", "#c5dd9c"];

/// Text as XML. Characters that XML cannot hold at all are spelled as Rust escapes.
struct Xml<'a>(&'a str);

impl Display for Xml<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '\n' => f.write_char('\n'),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => character.escape_debug().fmt(f),
            _ => f.write_char(character),
        })
    }
}

/// As much of a label as fits in `width`.
fn fit(label: &str, width: f64) -> String {
    let room = (width / CHARACTER) as usize;
    match label.chars().nth(room) {
        None => label.into(),
        Some(_) if room < 3 => String::new(),
        Some(_) => label.chars().take(room - 1).chain(['…']).collect(),
    }
}

fn column(level: u32) -> f64 {
    LEFT + f64::from(level) * COLUMN
}

pub(super) struct Picture<'a> {
    of: &'a Explanation,
    /// The number of columns.
    depth: u32,
    /// The width of all the columns.
    span: f64,
    /// Where the next panel starts.
    y: f64,
    body: String,
}

impl Display for Picture<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (width, height) = ((LEFT + self.span + MARGIN).max(960.0), self.y + MARGIN);
        writeln!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height:.0}" viewBox="0 0 {width} {height:.0}" font-family="Helvetica, Arial, sans-serif" font-size="12">"#
        )?;
        writeln!(f, "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}</svg>", self.body)
    }
}

impl<'a> Picture<'a> {
    pub fn new(of: &'a Explanation) -> Self {
        let depth = of.plan.depth();
        let span = f64::from(depth.max(1)) * COLUMN;
        let mut picture = Self { of, depth, span, y: MARGIN + 8.0, body: String::new() };
        picture.text([MARGIN, picture.y], INK, &of.summary().to_string());
        picture.passes();
        picture.times();
        picture.lifetimes();
        picture.memory();
        picture.culled();
        picture
    }

    fn put(&mut self, element: fmt::Arguments<'_>) {
        // Writing to a string cannot fail.
        _ = writeln!(self.body, "{element}");
    }

    fn text(&mut self, [x, y]: [f64; 2], fill: &str, text: &str) {
        self.put(format_args!(
            r#"<text x="{x:.1}" y="{y:.1}" fill="{fill}" pointer-events="none">{}</text>"#,
            Xml(text)
        ));
    }

    fn rect(&mut self, [x, y, width, height]: [f64; 4], fill: &str, tip: &str) {
        self.put(format_args!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" rx="2" fill="{fill}"><title>{}</title></rect>"#,
            Xml(tip)
        ));
    }

    fn heading(&mut self, title: &str, legend: &str) {
        self.y += 34.0;
        let y = self.y;
        self.put(format_args!(
            r#"<text x="{MARGIN}" y="{y:.1}" fill="{INK}" font-size="14" font-weight="bold">{title}</text>"#
        ));
        self.text([LEFT, y], FAINT, legend);
        self.y += 10.0;
    }

    /// Starts a row with a name at its left, and returns its top.
    fn lane(&mut self, name: &str, height: f64) -> f64 {
        let top = self.y;
        self.rect([LEFT, top, self.span, height], LANE, "");
        self.text([MARGIN, top + height / 2.0 + 4.0], INK, &fit(name, LEFT - MARGIN - 8.0));
        self.y += height + 2.0;
        top
    }

    fn queues(&self) -> Vec<Queue> {
        let used = |queue: &Queue| self.of.plan.batches.iter().any(|batch| batch.queue == *queue);
        [Queue::Main, Queue::Compute].into_iter().filter(used).collect()
    }

    /// The name and colour of a node.
    fn look(&self, slot: &Slot<'_>) -> (String, &'static str) {
        let of = self.of;
        match of.plan.uses_of(slot.node) {
            [first, ..] if slot.node.zeroes => {
                (format!("zero {}", of.resource_labels[first.named.resource as usize]), OTHER)
            }
            _ => {
                let renders = of
                    .plan
                    .uses_of(slot.node)
                    .iter()
                    .any(|planned| planned.named.access.intersects(Access::COLOR | Access::DEPTH));
                (of.pass_labels[slot.node.pass as usize].clone(), if renders { RENDER } else { COMPUTE })
            }
        }
    }

    fn passes(&mut self) {
        let (of, plan) = (self.of, &self.of.plan);
        self.heading(
            "Passes",
            "blue renders, orange computes or copies, red is a barrier, and a dashed line is a wait between queues",
        );
        self.y += ROW;
        for level in 0..self.depth {
            self.text([column(level) + GUTTER, self.y - 6.0], FAINT, &format!("step {level}"));
        }
        let mut middles = [0.0; 2];
        for (lane, queue) in self.queues().into_iter().enumerate() {
            let batches =
                || plan.batches.iter().zip(&plan.barriers.of_batches).filter(move |(batch, _)| batch.queue == queue);
            let widest =
                batches().flat_map(|(batch, _)| &plan.steps[span(&batch.steps)]).map(|step| step.nodes.len()).max();
            let height = widest.unwrap_or(1) as f64 * PASS_ROW + 4.0;
            let top = self.lane(&format!("{} queue", queue_name(queue)), height);
            middles[lane] = top + PASS_ROW / 2.0 + 2.0;

            let mut rows = vec![0.0; self.depth as usize];
            for slot in of.slots().filter(|slot| slot.queue == queue) {
                let (x, y) = (column(slot.level) + GUTTER, top + 4.0 + rows[slot.level as usize]);
                rows[slot.level as usize] += PASS_ROW;
                let (name, fill) = self.look(&slot);
                let tip = [vec![of.node(slot.node)], of.notes(slot.node, queue)].concat().join("\n");
                self.rect([x, y, COLUMN - GUTTER, PASS_ROW - 4.0], fill, &tip);
                self.text(
                    [x + 5.0, y + if slot.time.is_some() { 15.0 } else { 22.0 }],
                    INK,
                    &fit(&name, COLUMN - GUTTER - 8.0),
                );
                if let Some(time) = slot.time {
                    self.text([x + 5.0, y + 30.0], FAINT, &milliseconds(time.end - time.start));
                }
            }
            for (batch, barriers) in batches() {
                let steps = &plan.steps[span(&batch.steps)];
                for together in plan.barriers.list[span(barriers)].chunk_by(|a, b| a.position == b.position) {
                    let next = steps.partition_point(|step| step.nodes.start < together[0].position);
                    let x = steps
                        .get(next)
                        .map_or_else(|| column(steps[next - 1].level + 1) + 2.0, |step| column(step.level) + 17.0);
                    for (barrier, index) in together.iter().zip(0..) {
                        self.rect(
                            [x + 5.0 * f64::from(index), top + 4.0, 3.5, height - 8.0],
                            BARRIER,
                            &of.barrier(barrier).join("\n"),
                        );
                    }
                }
            }
        }
        for batch in &plan.batches {
            let Some(waited) = batch.waits_for.map(|waited| &plan.batches[waited as usize]) else { continue };
            let from = column(plan.steps[waited.steps.end as usize - 1].level + 1);
            let to = column(plan.steps[span(&batch.steps)].first().map_or(self.depth, |step| step.level)) + GUTTER;
            let [y0, y1] = [waited, batch].map(|batch| middles[usize::from(batch.queue != Queue::Main)]);
            let bend = from + GUTTER / 3.0;
            self.put(format_args!(
                r#"<path d="M{from} {y0}H{bend}V{y1}H{to}" fill="none" stroke="{INK}" stroke-dasharray="4 3"/><path d="M{to} {y1}l-6 -4v8z" fill="{INK}"/>"#
            ));
        }
    }

    fn times(&mut self) {
        let of = self.of;
        let Some(total) = of.times.iter().map(|time| time.end).max().filter(|total| !total.is_zero()) else { return };
        self.heading("GPU time", &format!("{} in all, to scale", milliseconds(total)));
        let scale = self.span / total.as_secs_f64();
        let length = |time: Duration| time.as_secs_f64() * scale;
        for queue in self.queues() {
            let top = self.lane(&format!("{} queue", queue_name(queue)), ROW + 6.0);
            for slot in of.slots().filter(|slot| slot.queue == queue) {
                let Some(time) = slot.time else { continue };
                let (name, fill) = self.look(&slot);
                let (x, width) = (LEFT + length(time.start), (length(time.end - time.start) - 1.0).max(0.5));
                let tip = format!("{}: {}", of.node(slot.node), milliseconds(time.end - time.start));
                self.rect([x, top + 2.0, width, ROW + 2.0], fill, &tip);
                self.text([x + 3.0, top + 17.0], INK, &fit(&name, width - 4.0));
            }
        }
    }

    fn lifetimes(&mut self) {
        let of = self.of;
        let mut marks = vec![Vec::new(); of.model.resources.len()];
        for slot in of.slots() {
            for planned in of.plan.uses_of(slot.node) {
                marks[planned.named.resource as usize].push((slot.level, planned.named.effect.writes()));
            }
        }
        marks.iter_mut().for_each(|marks| marks.sort_unstable());
        let mut used: Vec<usize> = (0..marks.len()).filter(|&resource| !marks[resource].is_empty()).collect();
        used.sort_by_key(|&resource| marks[resource][0].0);
        if !used.is_empty() {
            self.heading("Lifetimes", "a full dot is a write, a hollow one a read; grey resources outlive the run");
        }
        for resource in used {
            let top = self.lane(&of.resource_labels[resource], ROW - 2.0);
            let (life, fill) = match of.plan.memory.placement(resource as u32) {
                Some(placed) => (placed.life.clone(), TRANSIENTS[resource % TRANSIENTS.len()]),
                None => (0..self.depth, OTHER),
            };
            let tip = match of.model.resources[resource].origin {
                Origin::Transient => format!("transient, {}", Bytes(of.model.resources[resource].footprint.size)),
                Origin::Imported => "imported".into(),
                Origin::History { .. } | Origin::Previous => "history".into(),
            };
            let (x, tip) = (column(life.start) + GUTTER, format!("{}: {tip}", of.resource(resource as u32)));
            self.rect([x, top + 2.0, column(life.end) - x, ROW - 6.0], fill, &tip);
            marks[resource].dedup();
            for together in marks[resource].chunk_by(|a, b| a.0 == b.0) {
                for (&(level, writes), index) in together.iter().zip(0..) {
                    let shift = 12.0 * f64::from(index) - 6.0 * (together.len() - 1) as f64;
                    let (x, y) = (column(level) + (COLUMN + GUTTER) / 2.0 + shift, top + ROW / 2.0 - 1.0);
                    let fill = if writes { INK } else { "white" };
                    self.put(format_args!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="4" fill="{fill}" stroke="{INK}"/>"#));
                }
            }
        }
    }

    fn memory(&mut self) {
        let (of, memory) = (self.of, &self.of.plan.memory);
        if memory.heaps.is_empty() {
            return;
        }
        self.heading("Memory", "offsets run down, so transients at one height share bytes");
        let total = memory.heaps.iter().map(|heap| heap.size).sum::<u64>() as f64;
        let mut placements = vec![Vec::new(); memory.heaps.len()];
        memory.placements.iter().for_each(|placed| placements[placed.heap as usize].push(placed));
        for (index, (heap, placements)) in memory.heaps.iter().zip(placements).enumerate() {
            let height = (heap.size as f64 / total * MEMORY_HEIGHT).max(ROW);
            let top = self.lane(&format!("heap {index}, {}", Bytes(heap.size)), height);
            let scale = height / heap.size as f64;
            for placed in placements {
                let (resource, size) =
                    (placed.resource as usize, of.model.resources[placed.resource as usize].footprint.size);
                let (x, y) = (column(placed.life.start) + GUTTER, top + placed.offset as f64 * scale);
                let (width, height) = (column(placed.life.end) - x, (size as f64 * scale - 1.0).max(1.0));
                let tip = format!("{}: {} at {}", of.resource(placed.resource), Bytes(size), Bytes(placed.offset));
                self.rect([x, y, width, height], TRANSIENTS[resource % TRANSIENTS.len()], &tip);
                if height >= 11.0 {
                    self.text([x + 5.0, y + height / 2.0 + 4.0], INK, &fit(&of.resource_labels[resource], width - 8.0));
                }
            }
        }
    }

    fn culled(&mut self) {
        let of = self.of;
        for (index, line) in of.culled().enumerate() {
            if index == 0 {
                self.heading("Culled", "");
            }
            self.y += ROW - 2.0;
            self.text([MARGIN, self.y - 4.0], INK, &line);
        }
    }
}
