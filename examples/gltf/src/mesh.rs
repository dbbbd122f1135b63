//! Turns primitives into indexed lists of triangles, lines or points, with one vertex format.

use bytemuck::{Pod, Zeroable};
use glam::Vec3;
use halcyte::Data;

use crate::error::{item, require};
use crate::file::File;
use crate::{Problem, schema};

/// A vertex, laid out for a shader to read.
#[derive(Clone, Copy, Debug, PartialEq, Data, Pod, Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// In the mesh's own space.
    pub position: [f32; 3],
    /// From the file, or else the normal of the face. Zero for a point or a line that has none.
    pub normal: [f32; 3],
    /// With the bitangent's sign last. Zero if the file has none.
    pub tangent: [f32; 4],
    /// The two coordinate sets that the material uses. Base colour always uses the first.
    pub uv: [[f32; 2]; 2],
    /// Linear. White if the file has none.
    pub color: [f32; 4],
}

impl Vertex {
    /// A white vertex with no texture coordinates.
    pub fn new(position: [f32; 3], normal: [f32; 3]) -> Self {
        Self { position, normal, color: [1.0; 4], ..Self::zeroed() }
    }
}

/// The four joints that move a vertex most.
#[derive(Clone, Copy, Debug, PartialEq, Data, Pod, Zeroable)]
#[repr(C)]
pub struct Influence {
    /// Indices into [`Skin::joints`](crate::Skin::joints).
    pub joints: [u32; 4],
    /// They sum to one.
    pub weights: [f32; 4],
}

/// What a primitive is a list of. Strips, fans and loops become lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topology {
    /// One index for each.
    Points = 1,
    /// Two indices for each.
    Lines = 2,
    /// Three indices for each, counter-clockwise from the front.
    #[default]
    Triangles = 3,
}

/// Triangles, lines or points of one material.
#[derive(Clone, Debug, Default)]
pub struct Primitive {
    /// Which of those.
    pub topology: Topology,
    /// With the mesh's default morph weights applied.
    pub vertices: Vec<Vertex>,
    /// One for each vertex, or none.
    pub influences: Vec<Influence>,
    /// Into `vertices`. Never empty.
    pub indices: Vec<u32>,
    /// An index into [`Model::materials`](crate::Model::materials).
    pub material: usize,
}

/// What a node can show.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    /// Without those that are empty.
    pub primitives: Vec<Primitive>,
}

/// `uv_sets` has the file's coordinate sets for each material, and last for the default material.
pub(crate) fn read(file: &File, uv_sets: &[Vec<u32>]) -> Result<Vec<Mesh>, Problem> {
    let default_material = uv_sets.len() - 1;
    let mut meshes = Vec::new();
    for mesh in &file.json.meshes {
        let mut primitives = Vec::new();
        for source in &mesh.primitives {
            let topology = match source.mode {
                0 => Topology::Points,
                1..=3 => Topology::Lines,
                4..=6 => Topology::Triangles,
                mode => return Err(Problem::Invalid(format!("{mode} is not a primitive mode"))),
            };
            let Some(&positions) = source.attributes.get("POSITION") else { continue };
            let sets =
                source.material.map(|index| item(&uv_sets[..default_material], index, "material")).transpose()?;
            let vertices = vertices(file, source, positions, &mesh.weights, sets.map_or(&[0], |sets| &sets[..]))?;
            let mut primitive = Primitive {
                topology,
                indices: indices(file, source, topology, vertices.len())?,
                influences: influences(file, source, vertices.len())?,
                vertices,
                material: source.material.unwrap_or(default_material),
            };
            if topology == Topology::Triangles && !source.attributes.contains_key("NORMAL") {
                primitive.shade_flat();
            }
            if !primitive.indices.is_empty() {
                primitives.push(primitive);
            }
        }
        meshes.push(Mesh { primitives });
    }
    Ok(meshes)
}

/// An attribute's values, one for each vertex, or none if it is absent.
fn attribute<T>(
    attributes: &schema::Attributes,
    name: &str,
    count: usize,
    read: impl Fn(usize) -> Result<Vec<T>, Problem>,
) -> Result<Vec<T>, Problem> {
    let Some(&index) = attributes.get(name) else { return Ok(Vec::new()) };
    let values = read(index)?;
    require!(values.len() == count, "{name} in accessor {index} has {} values for {count} vertices", values.len());
    Ok(values)
}

fn vertices(
    file: &File,
    source: &schema::Primitive,
    positions: usize,
    morph_weights: &[f32],
    uv_sets: &[u32],
) -> Result<Vec<Vertex>, Problem> {
    fn fill<const N: usize>(
        (file, attributes): (&File, &schema::Attributes),
        name: &str,
        vertices: &mut [Vertex],
        set: impl Fn(&mut Vertex, [f32; N]),
    ) -> Result<(), Problem> {
        let values = attribute(attributes, name, vertices.len(), |index| file.floats(index, [1.0; N]))?;
        vertices.iter_mut().zip(values).for_each(|(vertex, value)| set(vertex, value));
        Ok(())
    }

    let mut out: Vec<_> = file.floats(positions, [0.0; 3])?.into_iter().map(|p| Vertex::new(p, [0.0; 3])).collect();
    let from = (file, &source.attributes);
    fill(from, "NORMAL", &mut out, |vertex, value| vertex.normal = value)?;
    fill(from, "TANGENT", &mut out, |vertex, value| vertex.tangent = value)?;
    fill(from, "COLOR_0", &mut out, |vertex, value| vertex.color = value)?;
    for (slot, set) in uv_sets.iter().enumerate() {
        fill(from, &format!("TEXCOORD_{set}"), &mut out, |vertex, value| vertex.uv[slot] = value)?;
    }
    for (target, &weight) in source.targets.iter().zip(morph_weights).filter(|(_, weight)| **weight != 0.0) {
        let moved = |base: [f32; 3], by: [f32; 3]| (Vec3::from(base) + weight * Vec3::from(by)).to_array();
        fill((file, target), "POSITION", &mut out, |vertex, by| vertex.position = moved(vertex.position, by))?;
        fill((file, target), "NORMAL", &mut out, |vertex, by| vertex.normal = moved(vertex.normal, by))?;
    }
    Ok(out)
}

fn indices(
    file: &File,
    source: &schema::Primitive,
    topology: Topology,
    vertex_count: usize,
) -> Result<Vec<u32>, Problem> {
    let mut list = match source.indices {
        Some(index) => file.integers::<1>(index)?.into_flattened(),
        None => (0..vertex_count as u32).collect(),
    };
    let largest = list.iter().max().map(|&index| index as usize);
    require!(largest < Some(vertex_count), "a mesh uses vertex {}, but has only {vertex_count}", largest.unwrap_or(0));
    let count = list.len().saturating_sub(2);
    Ok(match source.mode {
        2 if list.len() > 1 => list.iter().zip(list.iter().cycle().skip(1)).flat_map(|(&a, &b)| [a, b]).collect(),
        3 => list.windows(2).flatten().copied().collect(),
        5 => (0..count).flat_map(|i| [list[i], list[i + 1 + i % 2], list[i + 2 - i % 2]]).collect(),
        6 => (0..count).flat_map(|i| [list[i + 1], list[i + 2], list[0]]).collect(),
        _ => {
            list.truncate(list.len() - list.len() % topology as usize);
            list
        }
    })
}

fn influences(file: &File, source: &schema::Primitive, count: usize) -> Result<Vec<Influence>, Problem> {
    let mut sets = Vec::new();
    loop {
        let (attributes, set) = (&source.attributes, sets.len());
        let joints = attribute(attributes, &format!("JOINTS_{set}"), count, |index| file.integers::<4>(index))?;
        let weights = attribute(attributes, &format!("WEIGHTS_{set}"), count, |index| file.floats(index, [0.0; 4]))?;
        if joints.is_empty() || weights.is_empty() {
            break;
        }
        sets.push((joints, weights));
    }
    let mut all: Vec<(u32, f32)> = Vec::new();
    let strongest = |vertex: usize| {
        all.clear();
        all.extend(sets.iter().flat_map(|(joints, weights)| joints[vertex].into_iter().zip(weights[vertex])));
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        let sum: f32 = all[..4].iter().map(|pair| pair.1.max(0.0)).sum();
        // Exporters leave any number in a joint that has no weight.
        let mut influence = Influence { joints: [0; 4], weights: [1.0, 0.0, 0.0, 0.0] };
        for (lane, &(joint, weight)) in all[..4].iter().enumerate().filter(|(_, pair)| pair.1 > 0.0) {
            (influence.joints[lane], influence.weights[lane]) = (joint, weight / sum);
        }
        influence
    };
    Ok((0..if sets.is_empty() { 0 } else { count }).map(strongest).collect())
}

impl Primitive {
    /// Gives each triangle its own vertices, with the normal of the face and no tangent.
    pub fn shade_flat(&mut self) {
        self.vertices = self.indices.iter().map(|&index| self.vertices[index as usize]).collect();
        self.influences = self.indices.iter().filter_map(|&i| self.influences.get(i as usize).copied()).collect();
        self.indices = (0..self.vertices.len() as u32).collect();
        for corners in self.vertices.chunks_exact_mut(3) {
            let [a, b, c] = [0, 1, 2].map(|corner| Vec3::from(corners[corner].position));
            let normal = (b - a).normalize_or_zero().cross((c - a).normalize_or_zero()).normalize_or(Vec3::Z);
            corners.iter_mut().for_each(|vertex| (vertex.normal, vertex.tangent) = (normal.to_array(), [0.0; 4]));
        }
    }
}
