//! A model's geometry on the GPU, and the draws that show it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use glam::{Mat3, Mat4, Vec3};
use halcyte::{Args, Buffer, BufferDesc, Device, DrawIndexed, IndirectDraws, RenderPass, RenderPipeline, Result, Span};
use halcyte_gltf::{AlphaMode, Bounds, Influence, Topology, Vertex};
use halcyte_graph::PassStart;

use super::args::{Candidate, Caster, Flat, Lit, Moving, Object, Shade, ShadowView, View};
use super::materials::Materials;
use super::pipelines::{Cover, ScenePipelines, Variant, Winding};
use super::shadows::Light;
use crate::stage::Stage;

const POINT: Bounds = Bounds { min: Vec3::ZERO, max: Vec3::ZERO };

/// A primitive's places in the shared buffers.
#[derive(Clone)]
struct Geometry {
    topology: Topology,
    vertices: Range<usize>,
    influences: Range<usize>,
    indices: Range<u32>,
    bounds: Bounds,
}

/// A primitive at a node.
struct Instance {
    /// Its place among the candidates for culling, and among their draws.
    id: usize,
    geometry: Geometry,
    node: usize,
    skin: Option<usize>,
    material: usize,
    cover: Cover,
    double_sided: bool,
    casts_shadow: bool,
    // The rest follows the pose.
    matrices: Range<usize>,
    mirrored: bool,
    distance: f32,
    /// In the world.
    bounds: Bounds,
}

impl Instance {
    /// Its front faces, and then its back faces.
    fn sides(&self) -> [Winding; 2] {
        let sides = [Winding::CounterClockwise, Winding::Clockwise];
        if self.mirrored { [sides[1], sides[0]] } else { sides }
    }

    /// One draw, or two for the far and then the near side of something that is seen through.
    fn variants(&self) -> impl Iterator<Item = Variant> {
        let [front, back] = self.sides();
        let windings = match (self.double_sided, self.cover) {
            _ if self.geometry.topology != Topology::Triangles => [None, Some(Winding::Both)],
            (false, _) => [None, Some(front)],
            (true, Cover::Blended) => [Some(back), Some(front)],
            (true, _) => [None, Some(Winding::Both)],
        };
        windings.into_iter().flatten().map(|winding| (self.cover, winding))
    }

    /// Whether all of its box is beyond one side of a view.
    fn is_beside(&self, view: &ShadowView) -> bool {
        let rows = Mat4::from_cols_array_2d(&view.world_to_map).transpose();
        let (center, half) = (self.bounds.center().extend(1.0), (self.bounds.max - self.bounds.min) / 2.0);
        let sides = [rows.x_axis, -rows.x_axis, rows.y_axis, -rows.y_axis].map(|side| rows.w_axis + side);
        sides.iter().any(|plane| plane.dot(center) + plane.truncate().abs().dot(half) < 0.0)
    }
}

/// A box around `bounds` under each of `matrices`, and so around any blend of them.
fn moved_bounds(bounds: Bounds, matrices: &[Mat4]) -> Bounds {
    let corners = matrices.iter().flat_map(|&matrix| {
        let (center, half) =
            (matrix.transform_point3(bounds.center()), Mat3::from_mat4(matrix).abs() * (bounds.max - bounds.min) / 2.0);
        [center - half, center + half]
    });
    Bounds::of(corners).unwrap_or(POINT)
}

/// A draw for each instance, which the GPU has made empty if that is culled.
pub struct Culled<'a> {
    runs: Vec<IndirectDraws<'a>>,
    run_len: usize,
}

pub struct Meshes {
    vertices: Buffer<Vertex>,
    influences: Buffer<Influence>,
    indices: Buffer<u32>,
    /// One for each node, and then one for each joint of each skin: in this frame, and in the last.
    matrices: [Buffer<Mat4>; 2],
    /// One for each instance.
    pub candidates: Buffer<Candidate>,
    most_indirect_draws: usize,
    materials: Materials,
    instances: Vec<Instance>,
}

fn append<T: Copy>(all: &mut Vec<T>, more: &[T]) -> Range<usize> {
    all.extend_from_slice(more);
    all.len() - more.len()..all.len()
}

impl Meshes {
    pub fn upload(device: &Device, stage: &Stage) -> Result<Self> {
        let model = &stage.model;
        let (mut vertices, mut influences, mut indices) = (Vec::new(), Vec::new(), Vec::new());
        let (mut uploaded, mut instances) = (HashMap::new(), Vec::new());
        for (node, primitive) in model.instances() {
            let geometry = uploaded.entry(std::ptr::from_ref(primitive)).or_insert_with(|| {
                let range = append(&mut indices, &primitive.indices);
                let bounds = Bounds::of(primitive.vertices.iter().map(|vertex| vertex.position.into()));
                Geometry {
                    topology: primitive.topology,
                    vertices: append(&mut vertices, &primitive.vertices),
                    influences: append(&mut influences, &primitive.influences),
                    indices: range.start as u32..range.end as u32,
                    bounds: bounds.unwrap_or(POINT),
                }
            });
            let material = &model.materials[primitive.material];
            let cover = match material.alpha {
                AlphaMode::Mask(_) => Cover::Masked,
                AlphaMode::Opaque if material.transmission == 0.0 => Cover::Opaque,
                AlphaMode::Opaque | AlphaMode::Blend => Cover::Blended,
            };
            instances.push(Instance {
                id: instances.len(),
                geometry: geometry.clone(),
                node,
                skin: model.nodes[node].skin.filter(|_| !primitive.influences.is_empty()),
                material: primitive.material,
                cover,
                double_sided: material.double_sided,
                casts_shadow: material.transmission < 0.5 && primitive.topology == Topology::Triangles,
                matrices: 0..0,
                mirrored: false,
                distance: 0.0,
                bounds: POINT,
            });
        }
        let matrices = model.nodes.len() + model.skins.iter().map(|skin| skin.joints.len()).sum::<usize>();
        let matrices = || device.create_buffer(&BufferDesc::new("matrices"), matrices);
        Ok(Self {
            vertices: device.create_buffer_from(&BufferDesc::new("vertices"), &vertices)?,
            influences: device.create_buffer_from(&BufferDesc::new("influences"), &influences)?,
            indices: device.create_buffer_from(&BufferDesc::new("indices"), &indices)?,
            matrices: [matrices()?, matrices()?],
            candidates: device.create_buffer(&BufferDesc::new("candidates"), instances.len())?,
            most_indirect_draws: device.limits().max_indirect_draws as usize,
            materials: Materials::upload(device, model)?,
            instances,
        })
    }

    pub fn covers(&self) -> Vec<Cover> {
        self.instances.iter().map(|instance| instance.cover).collect::<HashSet<_>>().into_iter().collect()
    }

    /// Uploads a pose, and sorts what is opaque from near to far and what is blended from far to near.
    pub fn set_pose(&mut self, stage: &Stage, pose: &[Mat4], eye: Vec3) -> Result<()> {
        let mut matrices = pose.to_vec();
        let joints = |skin: &halcyte_gltf::Skin| append(&mut matrices, &skin.matrices(pose).collect::<Vec<_>>());
        let skins: Vec<_> = stage.model.skins.iter().map(joints).collect();
        matrices.iter_mut().for_each(|matrix| *matrix = stage.model_to_world * *matrix);
        let mut candidates = vec![Candidate::default(); self.instances.len()];
        for instance in &mut self.instances {
            instance.matrices = instance.skin.map_or(instance.node..instance.node + 1, |skin| skins[skin].clone());
            let matrix = matrices[instance.matrices.start];
            instance.mirrored = matrix.as_dmat4().determinant() < 0.0;
            instance.distance = matrix.transform_point3(instance.geometry.bounds.center()).distance(eye);
            instance.bounds = moved_bounds(instance.geometry.bounds, &matrices[instance.matrices.clone()]);
            let (Bounds { min: low, max: high }, Geometry { topology, indices, .. }) =
                (instance.bounds, &instance.geometry);
            let index_count = if *topology == Topology::Triangles { indices.len() as u32 } else { 0 };
            candidates[instance.id] = Candidate { low, high, first_index: indices.start, index_count };
        }
        let key = |it: &Instance| if it.cover == Cover::Blended { -it.distance } else { it.distance };
        self.instances.sort_by(|a, b| a.cover.cmp(&b.cover).then(key(a).total_cmp(&key(b))));
        self.matrices.swap(0, 1);
        self.matrices[0].write(0, &matrices)?;
        self.candidates.write(0, &candidates)
    }

    fn object(&self, instance: &Instance) -> Result<Object<'_>> {
        let influences = instance.skin.map_or(0..0, |_| instance.geometry.influences.clone());
        let Geometry { topology, ref indices, .. } = instance.geometry;
        let ends = if topology == Topology::Triangles { 0..0 } else { indices.start as usize..indices.end as usize };
        Ok(Object {
            vertices: self.vertices.slice(instance.geometry.vertices.clone())?,
            influences: self.influences.slice(influences)?,
            ends: self.indices.slice(ends)?,
            ends_each: topology as u32,
            matrices: self.matrices[0].slice(instance.matrices.clone())?,
            materials: self.materials.table.span(),
            material: instance.material as u32,
            handedness: if instance.mirrored { -1.0 } else { 1.0 },
            base_color_sampler: self.materials.samplers[instance.material][0],
        })
    }

    /// Readies the draws that culling has written, for one pass.
    pub fn prepare<T>(
        &self,
        start: &mut PassStart<'_, T>,
        draws: Span<DrawIndexed>,
    ) -> halcyte_graph::Result<Culled<'_>> {
        let run_len = self.most_indirect_draws;
        let runs = (0..draws.len()).step_by(run_len).map(|first| {
            start.prepare_indexed_draws(
                draws.slice(first..draws.len().min(first + run_len))?,
                None,
                self.indices.span(),
            )
        });
        Ok(Culled { runs: runs.collect::<halcyte_graph::Result<_>>()?, run_len })
    }

    /// The vertex shader makes each point or line into two triangles, since the rasteriser's own are one pixel wide.
    fn draw<A: Args>(
        &self,
        pass: &mut RenderPass,
        pipeline: &RenderPipeline<A::Static>,
        args: &A,
        instance: &Instance,
        culled: Option<&Culled>,
    ) -> Result<()> {
        let indices = instance.geometry.indices.clone();
        match (instance.geometry.topology, culled) {
            (Topology::Triangles, None) => pass.draw_indexed(pipeline, args, self.indices.span(), indices),
            (Topology::Triangles, Some(Culled { runs, run_len })) => {
                let at = (instance.id % run_len) as u32;
                pass.draw_indirect(pipeline, args, &runs[instance.id / run_len].slice(at..at + 1)?)
            }
            (topology, _) => pass.draw(pipeline, args, 0..(indices.len() as u32 / topology as u32).saturating_mul(6)),
        }
    }

    /// Draws whatever stops light into the layers of a pass, whose views `table` holds. Each is drawn once, with an
    /// instance for each layer that it reaches.
    pub fn draw_shadows(
        &self,
        pass: &mut RenderPass,
        pipelines: &ScenePipelines,
        light: Light,
        views: &[ShadowView],
        table: Span<ShadowView>,
    ) -> Result<()> {
        for instance in self.instances.iter().filter(|instance| instance.casts_shadow) {
            let reached = (0..).zip(views).filter(|(_, view)| !instance.is_beside(view));
            let (layers, count) = reached.fold((0, 0), |(layers, count), (layer, _)| (layers << 4 | layer, count + 1));
            let args = Caster { object: self.object(instance)?, views: table, layers };
            let draw = DrawIndexed::new(instance.geometry.indices.clone(), 0, 0..count);
            pass.draw_indexed(&pipelines.casters[&(instance.cover, light)], &args, self.indices.span(), draw)?;
        }
        Ok(())
    }

    /// Draws the depth and the motion of what hides things from the camera.
    pub fn draw_motion(
        &self,
        pass: &mut RenderPass,
        pipelines: &ScenePipelines,
        view: Span<View>,
        culled: &Culled,
        with_lines: bool,
    ) -> Result<()> {
        for instance in self.instances.iter().filter(|it| with_lines || it.geometry.topology == Topology::Triangles) {
            let Some(pipeline) = instance.variants().find_map(|variant| pipelines.meshes[&variant].motion.as_ref())
            else {
                continue;
            };
            let previous_matrices = self.matrices[1].slice(instance.matrices.clone())?;
            self.draw(
                pass,
                pipeline,
                &Moving { object: self.object(instance)?, view, previous_matrices },
                instance,
                Some(culled),
            )?;
        }
        Ok(())
    }

    pub fn draw_unlit(&self, pass: &mut RenderPass, pipelines: &ScenePipelines, view: Span<View>) -> Result<()> {
        for instance in &self.instances {
            let args = Flat { object: self.object(instance)?, view };
            for variant in instance.variants() {
                self.draw(pass, &pipelines.meshes[&variant].unlit, &args, instance, None)?;
            }
        }
        Ok(())
    }

    /// Draws what is opaque, then the background in what is left, then what is seen through.
    pub fn draw_lit(
        &self,
        pass: &mut RenderPass,
        pipelines: &ScenePipelines,
        shade: Shade,
        culled: &Culled,
    ) -> Result<()> {
        let draw = |pass: &mut RenderPass, instance: &Instance| {
            let [_, metallic_roughness_sampler, normal_sampler, occlusion_sampler, emissive_sampler] =
                self.materials.samplers[instance.material];
            let object = self.object(instance)?;
            let args =
                Lit { object, shade, metallic_roughness_sampler, normal_sampler, occlusion_sampler, emissive_sampler };
            instance
                .variants()
                .try_for_each(|variant| self.draw(pass, &pipelines.meshes[&variant].lit, &args, instance, Some(culled)))
        };
        let (solid, blended) = self.instances.split_at(self.instances.partition_point(|it| it.cover != Cover::Blended));
        solid.iter().try_for_each(|instance| draw(pass, instance))?;
        pass.draw(&pipelines.background, &shade, 0..3)?;
        blended.iter().try_for_each(|instance| draw(pass, instance))
    }
}
