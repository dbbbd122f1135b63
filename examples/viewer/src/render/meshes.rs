//! A model's geometry on the GPU, and the draws that show it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use glam::{Mat4, Vec3};
use halcyte::{Args, Buffer, BufferDesc, Device, RenderPass, RenderPipeline, Result, Span};
use halcyte_gltf::{AlphaMode, Bounds, Influence, Topology, Vertex};

use super::args::{Flat, Lit, Object, Shade, View};
use super::materials::Materials;
use super::pipelines::{Cover, ScenePipelines, Variant, Winding};
use crate::stage::Stage;

/// A primitive's places in the shared buffers.
#[derive(Clone)]
struct Geometry {
    topology: Topology,
    vertices: Range<usize>,
    influences: Range<usize>,
    indices: Range<u32>,
    center: Vec3,
}

/// A primitive at a node.
struct Instance {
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
}

pub struct Meshes {
    vertices: Buffer<Vertex>,
    influences: Buffer<Influence>,
    indices: Buffer<u32>,
    /// One for each node, and then one for each joint of each skin.
    matrices: Buffer<Mat4>,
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
                    center: bounds.map_or(Vec3::ZERO, Bounds::center),
                }
            });
            let material = &model.materials[primitive.material];
            let cover = match material.alpha {
                AlphaMode::Mask(_) => Cover::Masked,
                AlphaMode::Opaque if material.transmission == 0.0 => Cover::Opaque,
                AlphaMode::Opaque | AlphaMode::Blend => Cover::Blended,
            };
            instances.push(Instance {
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
            });
        }
        let matrices = model.nodes.len() + model.skins.iter().map(|skin| skin.joints.len()).sum::<usize>();
        Ok(Self {
            vertices: device.create_buffer_from(&BufferDesc::new("vertices"), &vertices)?,
            influences: device.create_buffer_from(&BufferDesc::new("influences"), &influences)?,
            indices: device.create_buffer_from(&BufferDesc::new("indices"), &indices)?,
            matrices: device.create_buffer(&BufferDesc::new("matrices"), matrices)?,
            materials: Materials::upload(device, model)?,
            instances,
        })
    }

    /// Every variant that some pose may need.
    pub fn variants(&self) -> Vec<Variant> {
        let covers: HashSet<_> = self.instances.iter().map(|instance| instance.cover).collect();
        let windings = [Winding::CounterClockwise, Winding::Clockwise, Winding::Both];
        covers.into_iter().flat_map(|cover| windings.map(|winding| (cover, winding))).collect()
    }

    /// Uploads a pose, and sorts what is opaque from near to far and what is blended from far to near.
    pub fn set_pose(&mut self, stage: &Stage, pose: &[Mat4], eye: Vec3) -> Result<()> {
        let mut matrices = pose.to_vec();
        let joints = |skin: &halcyte_gltf::Skin| append(&mut matrices, &skin.matrices(pose).collect::<Vec<_>>());
        let skins: Vec<_> = stage.model.skins.iter().map(joints).collect();
        matrices.iter_mut().for_each(|matrix| *matrix = stage.model_to_world * *matrix);
        for instance in &mut self.instances {
            instance.matrices = instance.skin.map_or(instance.node..instance.node + 1, |skin| skins[skin].clone());
            let matrix = matrices[instance.matrices.start];
            instance.mirrored = matrix.as_dmat4().determinant() < 0.0;
            instance.distance = matrix.transform_point3(instance.geometry.center).distance(eye);
        }
        let key = |it: &Instance| if it.cover == Cover::Blended { -it.distance } else { it.distance };
        self.instances.sort_by(|a, b| a.cover.cmp(&b.cover).then(key(a).total_cmp(&key(b))));
        self.matrices.write(0, &matrices)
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
            matrices: self.matrices.slice(instance.matrices.clone())?,
            materials: self.materials.table.span(),
            material: instance.material as u32,
            handedness: if instance.mirrored { -1.0 } else { 1.0 },
            base_color_sampler: self.materials.samplers[instance.material][0],
        })
    }

    /// The vertex shader makes each point or line into two triangles, since the rasteriser's own are one pixel wide.
    fn draw<A: Args>(
        &self,
        pass: &mut RenderPass,
        pipeline: &RenderPipeline<A::Static>,
        args: &A,
        instance: &Instance,
    ) -> Result<()> {
        let indices = instance.geometry.indices.clone();
        match instance.geometry.topology {
            Topology::Triangles => pass.draw_indexed(pipeline, args, self.indices.span(), indices),
            topology => pass.draw(pipeline, args, 0..(indices.len() as u32 / topology as u32).saturating_mul(6)),
        }
    }

    /// Draws depth alone: both sides of whatever stops sunlight, or else what hides things from the camera.
    pub fn draw_depth(
        &self,
        pass: &mut RenderPass,
        pipelines: &ScenePipelines,
        view: Span<View>,
        from_sun: bool,
    ) -> Result<()> {
        for instance in &self.instances {
            let variant = match from_sun {
                true => instance.casts_shadow.then_some((instance.cover, Winding::Both)),
                false => instance.variants().find(|variant| variant.0 != Cover::Blended),
            };
            let Some(variant) = variant else { continue };
            let args = Flat { object: self.object(instance)?, view, from_sun: from_sun.into() };
            self.draw(pass, &pipelines.meshes[&variant].depth, &args, instance)?;
        }
        Ok(())
    }

    pub fn draw_unlit(&self, pass: &mut RenderPass, pipelines: &ScenePipelines, view: Span<View>) -> Result<()> {
        for instance in &self.instances {
            let args = Flat { object: self.object(instance)?, view, from_sun: 0 };
            for variant in instance.variants() {
                self.draw(pass, &pipelines.meshes[&variant].unlit, &args, instance)?;
            }
        }
        Ok(())
    }

    /// Draws what is opaque, then the background in what is left, then what is seen through.
    pub fn draw_lit(&self, pass: &mut RenderPass, pipelines: &ScenePipelines, shade: Shade) -> Result<()> {
        let draw = |pass: &mut RenderPass, instance: &Instance| {
            let [_, metallic_roughness_sampler, normal_sampler, occlusion_sampler, emissive_sampler] =
                self.materials.samplers[instance.material];
            let object = self.object(instance)?;
            let args =
                Lit { object, shade, metallic_roughness_sampler, normal_sampler, occlusion_sampler, emissive_sampler };
            instance
                .variants()
                .try_for_each(|variant| self.draw(pass, &pipelines.meshes[&variant].lit, &args, instance))
        };
        let (solid, blended) = self.instances.split_at(self.instances.partition_point(|it| it.cover != Cover::Blended));
        solid.iter().try_for_each(|instance| draw(pass, instance))?;
        pass.draw(&pipelines.background, &shade, 0..3)?;
        blended.iter().try_for_each(|instance| draw(pass, instance))
    }
}
