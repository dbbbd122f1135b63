//! A whole model, and where its parts are in a pose.

use glam::{Mat4, Vec3};

use crate::{Animation, Image, Material, Mesh, Node, Primitive, Skin, Transform};

/// A scene as plain data. It can be loaded, or built by code.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Numbered as in the file.
    pub nodes: Vec<Node>,
    /// Every node's index, with parents before their children.
    pub order: Vec<usize>,
    /// Numbered as in the file.
    pub meshes: Vec<Mesh>,
    /// Numbered as in the file, and then the default material.
    pub materials: Vec<Material>,
    /// Those that materials use.
    pub images: Vec<Image>,
    /// Numbered as in the file.
    pub skins: Vec<Skin>,
    /// Numbered as in the file.
    pub animations: Vec<Animation>,
    /// What the file has that was left out.
    pub warnings: Vec<String>,
}

/// An axis-aligned box.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    /// The lowest corner.
    pub min: Vec3,
    /// The highest corner.
    pub max: Vec3,
}

impl Bounds {
    /// The smallest box around some points, if there are any.
    pub fn of(points: impl IntoIterator<Item = Vec3>) -> Option<Self> {
        let boxes = points.into_iter().map(|point| Self { min: point, max: point });
        boxes.reduce(|a, b| Self { min: a.min.min(b.min), max: a.max.max(b.max) })
    }

    /// The middle.
    pub fn center(self) -> Vec3 {
        self.min.midpoint(self.max)
    }

    /// Half of the diagonal.
    pub fn radius(self) -> f32 {
        self.min.distance(self.max) / 2.0
    }
}

impl Model {
    /// Adds a node, after its parent if it has one, and returns its index.
    pub fn add_node(&mut self, parent: Option<usize>, transform: Transform, mesh: Option<usize>) -> usize {
        self.order.push(self.nodes.len());
        self.nodes.push(Node { parent, transform, mesh, skin: None });
        self.nodes.len() - 1
    }

    /// Each primitive that is shown, with the index of the node that shows it.
    pub fn instances(&self) -> impl Iterator<Item = (usize, &Primitive)> {
        let meshes = self.nodes.iter().enumerate().filter_map(|(index, node)| Some((index, &self.meshes[node.mesh?])));
        meshes.flat_map(|(index, mesh)| mesh.primitives.iter().map(move |primitive| (index, primitive)))
    }

    /// Each node's world matrix with no animation.
    pub fn rest_pose(&self) -> Vec<Mat4> {
        self.to_world(self.nodes.iter().map(|node| node.transform))
    }

    /// Each node's world matrix at a time in seconds. Before the first key and after the last, that key holds.
    pub fn pose(&self, animation: &Animation, time: f32) -> Vec<Mat4> {
        let mut local: Vec<_> = self.nodes.iter().map(|node| node.transform).collect();
        animation.channels.iter().for_each(|channel| channel.apply(time, &mut local[channel.node]));
        self.to_world(local.into_iter())
    }

    fn to_world(&self, local: impl Iterator<Item = Transform>) -> Vec<Mat4> {
        let mut matrices: Vec<_> = local.map(Transform::matrix).collect();
        for &node in &self.order {
            if let Some(parent) = self.nodes[node].parent {
                matrices[node] = matrices[parent] * matrices[node];
            }
        }
        matrices
    }

    /// Where a pose puts each vertex of one of the [`instances`](Self::instances).
    pub fn world_positions(&self, node: usize, primitive: &Primitive, pose: &[Mat4]) -> Vec<Vec3> {
        let positions = primitive.vertices.iter().map(|vertex| Vec3::from(vertex.position));
        let Some(skin) = self.nodes[node].skin.filter(|_| !primitive.influences.is_empty()) else {
            return positions.map(|position| pose[node].transform_point3(position)).collect();
        };
        let joints: Vec<_> = self.skins[skin].matrices(pose).collect();
        let deform = |(position, influence): (Vec3, &crate::Influence)| {
            let pulls = influence.joints.into_iter().zip(influence.weights);
            pulls.map(|(joint, weight)| weight * joints[joint as usize].transform_point3(position)).sum::<Vec3>()
        };
        positions.zip(&primitive.influences).map(deform).collect()
    }

    /// The box around every primitive in a pose, if there are any.
    pub fn bounds(&self, pose: &[Mat4]) -> Option<Bounds> {
        // Primitives may share one accessor, and each use only some of its vertices.
        let corners = self.instances().filter_map(|(node, primitive)| {
            let positions = self.world_positions(node, primitive, pose);
            let mut used = vec![false; positions.len()];
            primitive.indices.iter().for_each(|&index| used[index as usize] = true);
            Bounds::of(positions.into_iter().zip(used).filter_map(|(position, used)| used.then_some(position)))
        });
        Bounds::of(corners.flat_map(|bounds| [bounds.min, bounds.max]))
    }
}
