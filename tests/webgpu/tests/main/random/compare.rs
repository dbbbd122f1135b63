//! Running a program on Halcyte, and finding where it departs from stock wgpu.

use std::fmt::Write;

use halcyte::Validation;
use halcyte_layers::Validate;
use halcyte_testing::block_on;
use wgpu::Features;

use super::program::{Kind, Program, Step};
use super::side::{Action, Outcome, Side};

/// Both implementations, on one driver and with the same features.
pub struct Pair {
    pub stock: Side,
    pub halcyte: Side,
    features: Features,
    /// The messages of Vulkan's validation layer and of Halcyte's own, for Halcyte's side.
    validation: Validation,
}

impl Pair {
    /// Opens devices with those of `wanted` that both have.
    pub fn new(wanted: Features) -> Self {
        let flags = wgpu::InstanceFlags::VALIDATION_INDIRECT_CALL;
        let stock = wgpu::Instance::new(wgpu::InstanceDescriptor {
            flags,
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        let validation = Validation::new();
        let layers = Validate::new(validation.clone()).wrap(halcyte_testing::open(&validation));
        let halcyte =
            halcyte_wgpu::instance_on(&halcyte::Device::from_hal(layers, &Default::default()).unwrap()).unwrap();
        let halcyte = block_on(halcyte.request_adapter(&Default::default())).unwrap();
        let adapters = block_on(stock.enumerate_adapters(wgpu::Backends::all()));
        let stock = adapters.into_iter().find(|adapter| adapter.get_info().name == halcyte.get_info().name);
        let stock = stock.expect("stock wgpu should find the adapter that Halcyte uses");
        let features = wanted & stock.features() & halcyte.features();
        Self {
            stock: Side::new(&stock, features, true),
            halcyte: Side::new(&halcyte, features, false),
            features,
            validation,
        }
    }

    /// Runs the program of a seed. Gives the verdicts on its steps, or a report of the first difference.
    pub fn check(&mut self, seed: u64) -> Result<Vec<(Kind, bool)>, String> {
        let Program { steps, verdicts, .. } = Program::generate(seed, &mut self.stock, self.features);
        let (steps, expected): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
        let mut steps: Vec<_> = steps.iter().collect();
        let Some((last, mut what)) = self.first_difference(&steps, &expected) else { return Ok(verdicts) };
        // wgpu holds immediates to the pipeline that is set, and the specification does not. Nothing after can be compared.
        let reasons = ["overruns the immediate data range", "pipeline must be set"];
        let is_stricter = what.starts_with("only stock wgpu refuses") && what.contains("In a set_immediates command");
        if is_stricter && reasons.iter().any(|reason| what.contains(reason)) {
            return Ok(Vec::new());
        }
        steps.truncate(last + 1);
        if std::env::var_os("WEBGPU_SHRINK").is_some() {
            self.shrink(&mut steps, &mut what);
        }
        let mut report = format!("seed {seed}, with {:?}:\n", self.features);
        steps.iter().for_each(|step| writeln!(report, "  {}", step.text).unwrap());
        Err(format!("{report}seed {seed}: at the last step, {what}\n"))
    }

    fn first_difference(&mut self, steps: &[&Step], expected: &[Outcome]) -> Option<(usize, String)> {
        let found = steps.iter().zip(expected).enumerate().find_map(|(index, (step, expected))| {
            let got = self.halcyte.run_step(step);
            self.message().or_else(|| difference(expected, &got)).map(|what| (index, what))
        });
        self.halcyte.clear();
        found.or(self.message().map(|what| (steps.len() - 1, what)))
    }

    /// Whether Halcyte's device is lost, as it is once a layer has refused a submit. It then reports no errors.
    fn is_lost(&mut self) -> bool {
        let mistake: Action = Box::new(|side| {
            side.buffer(4, wgpu::BufferUsages::empty(), false);
            Some(())
        });
        self.halcyte.run(&mistake).error.is_none()
    }

    fn message(&self) -> Option<String> {
        self.validation.take().first().map(|message| format!("Halcyte fails validation: {message:?}"))
    }

    /// Removes steps for as long as the last still fails in the same way.
    fn shrink(&mut self, steps: &mut Vec<&Step>, what: &mut String) {
        for size in [64, 16, 4, 1, 1] {
            for end in (1..steps.len()).rev().step_by(size) {
                let fewer = [&steps[..end.saturating_sub(size)], &steps[end..]].concat();
                if self.is_lost() {
                    *self = Self::new(self.features);
                }
                let expected: Vec<_> = fewer.iter().map(|step| self.stock.run(&step.action)).collect();
                self.stock.clear();
                if let Some((last, now)) = self.first_difference(&fewer, &expected)
                    && last + 1 == fewer.len()
                    && now.split(':').next() == what.split(':').next()
                {
                    (*steps, *what) = (fewer, now);
                }
            }
        }
    }
}

fn difference(stock: &Outcome, halcyte: &Outcome) -> Option<String> {
    match (&stock.panic, &halcyte.panic, &stock.error, &halcyte.error) {
        (Some(panic), ..) => return Some(format!("stock wgpu fails: {panic:?}")),
        (_, Some(panic), ..) => return Some(format!("Halcyte fails: {panic:?}")),
        (.., Some(error), None) => return Some(format!("only stock wgpu refuses: {error:?}")),
        (.., None, Some(error)) => return Some(format!("only Halcyte refuses: {error:?}")),
        _ => {}
    }
    let (wanted, got) = (&stock.seen, &halcyte.seen);
    let first = (0..wanted.len().max(got.len())).find(|&index| wanted.get(index) != got.get(index))?;
    let count = wanted.iter().zip(got).filter(|(wanted, got)| wanted != got).count();
    let [wanted, got] = [wanted, got].map(|bytes| bytes.iter().skip(first).take(16).collect::<Vec<_>>());
    Some(format!(
        "the bytes differ: {count} of {}, and from {first} Halcyte has {got:?} for {wanted:?}",
        stock.seen.len()
    ))
}
