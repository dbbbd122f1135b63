//! Creating compute and render pipelines.

use wgpu::{BindGroupLayoutEntry as Entry, BindingType as T, Features, ShaderModule, ShaderStages as S};

use super::layouts::Layout;
use super::program::Program;
pub use super::render_state::{Render, Targets};
use super::shaders;
use super::side::Id;

#[derive(Clone)]
pub struct Pipeline {
    pub id: Id,
    pub groups: Vec<Option<Layout>>,
    pub immediates: bool,
    pub render: Option<Render>,
}

pub fn compute_desc<'a>(
    module: &'a ShaderModule,
    layout: Option<&'a wgpu::PipelineLayout>,
) -> wgpu::ComputePipelineDescriptor<'a> {
    let compilation_options = Default::default();
    wgpu::ComputePipelineDescriptor { label: None, layout, module, entry_point: None, compilation_options, cache: None }
}

impl Program<'_> {
    /// Makes a shader's bindings differ from its layout's.
    fn mismatch(&mut self, groups: &mut Vec<Vec<Entry>>, stages: S) {
        let other = self.entries(stages, false)[0];
        let count = groups.iter().map(Vec::len).sum::<usize>();
        let entry = groups.iter_mut().flatten().nth(self.rng.usize(..=count));
        match entry.filter(|entry| !matches!(entry.ty, T::Sampler(_))) {
            Some(entry) if self.one_in(3) => entry.binding += 500,
            Some(entry) if self.one_in(3) => entry.visibility = stages,
            Some(entry) => entry.ty = other.ty,
            None => groups.push(vec![other]),
        }
    }

    fn create_module(&mut self, mut source: String) -> Id {
        if self.flaw() {
            source += self.one_of(&["fn", "fn f() -> u32 { return 1.5; }", "fn f() { f(); }", "enable f16;"]);
        }
        let id = self.id();
        let step = step!(CreateModule, "create_module"(id, source), |side| {
            let source = wgpu::ShaderSource::Wgsl(source.as_str().into());
            side.put(id, side.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }));
        });
        self.create(id, step);
        id
    }

    /// A render pipeline for these targets, or else a compute pipeline.
    pub fn create_pipeline(&mut self, targets: Option<Targets>) -> Pipeline {
        let stages = if targets.is_some() { S::VERTEX_FRAGMENT } else { S::COMPUTE };
        let (id, derived) = (self.id(), self.one_in(4));
        let mut groups: Vec<_> = (0..self.rng.usize(usize::from(targets.is_none())..3))
            .map(|_| match derived {
                true => Layout { id: self.id(), entries: self.entries(stages, true), owner: Some(id) },
                false => self.layout(stages),
            })
            .map(Some)
            .collect();
        if !groups.is_empty() && self.one_in(6) {
            groups.insert(self.rng.usize(..groups.len()), None);
        }
        let immediates = self.has(Features::IMMEDIATES) && self.one_in(4);
        let render = targets.map(|targets| self.render_state(targets));
        let pipeline = Pipeline { id, groups, immediates, render };
        let mut declared =
            pipeline.groups.iter().map(|it| it.iter().flat_map(|it| it.entries.clone()).collect()).collect();
        let layout = (!derived).then(|| self.create_pipeline_layout(&pipeline.groups, immediates));
        let flaw = self.flaw_of(12);
        if matches!(flaw, Some(0..3)) && !derived {
            self.mismatch(&mut declared, stages);
        }
        let module = self.create_module(shaders::source(&pipeline, &declared));
        let constants: &[_] = match flaw {
            Some(3) => self.one_of(&[&[("pepper", 1.0)], &[("salt", -1.0)], &[("salt", f64::NAN)]]),
            _ if self.rng.bool() => &[("salt", 77.0)],
            _ => &[],
        };
        let entry_point = (flaw == Some(4)).then(|| self.one_of(&["fragment", "nothing"]));
        let mut state = pipeline.render.clone();
        if let (Some(5..), Some(state)) = (flaw, &mut state) {
            self.break_render_state(state);
        }
        let kind = if state.is_some() {
            super::program::Kind::CreateRenderPipeline
        } else {
            super::program::Kind::CreateComputePipeline
        };
        let step = step!(kind, "create_pipeline"(id, layout, module, entry_point, constants, state), |side| {
            let (layout, module) = (side.optional(layout)?, side.get(module)?);
            let compilation_options = wgpu::PipelineCompilationOptions { constants, ..Default::default() };
            let desc = wgpu::ComputePipelineDescriptor {
                entry_point,
                compilation_options,
                ..compute_desc(&module, layout.as_ref())
            };
            match &state {
                Some(state) => side.put(id, state.create(&side.device, desc)),
                None => side.put(id, side.device.create_compute_pipeline(&desc)),
            }
        });
        let accepted = self.create(id, step);
        self.drop_handle(module);
        layout.inspect(|&layout| self.drop_handle(layout));
        for (index, layout) in (0..).zip(&pipeline.groups).filter(|_| derived) {
            let Some(layout) = layout else { continue };
            let (pipeline, id) = (id, layout.id);
            let step = step!(CreateGroupLayout, "get_layout"(id, pipeline, index), |side| {
                let compute = side.get::<wgpu::ComputePipeline>(pipeline).map(|it| it.get_bind_group_layout(index));
                let render = side.get::<wgpu::RenderPipeline>(pipeline).map(|it| it.get_bind_group_layout(index));
                side.put(id, compute.or(render)?);
            });
            self.create(id, step);
            self.objects.layouts.push(layout.clone());
        }
        // A flawed pipeline that is valid after all is not the one that was planned.
        if !accepted || flaw.is_none() {
            self.objects.pipelines.push(pipeline.clone());
        }
        pipeline
    }

    pub fn any_pipeline(&mut self) -> Option<()> {
        let targets = (!self.one_in(3)).then(|| self.targets());
        self.create_pipeline(targets);
        Some(())
    }

    /// A usable pipeline that `fits`. Compiling takes most of a program's time, so old ones are preferred.
    pub fn pipeline(&mut self, targets: Option<Targets>, fits: impl Fn(&Pipeline) -> bool) -> Option<Pipeline> {
        let old = self.find(|all| &all.pipelines, |it, pipeline| it.is_usable(pipeline.id) && fits(pipeline));
        let new = |it: &mut Self| {
            Some(it.intact(|it| it.create_pipeline(targets))).filter(|new| it.is_usable(new.id) && fits(new))
        };
        old.filter(|_| !self.one_in(20)).or_else(|| new(self))
    }
}
