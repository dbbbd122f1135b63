//! The node hierarchy and its skins.

use glam::{Mat4, Quat, Vec3};

use crate::error::{item, require};
use crate::file::File;
use crate::{Mesh, Problem};

/// A node's place in its parent.
#[derive(Clone, Copy, Debug)]
pub enum Transform {
    /// Any affine transform.
    Matrix(Mat4),
    /// Scale, then rotation, then translation: the form that animations change.
    Parts(Vec3, Quat, Vec3),
}

impl Transform {
    /// As a matrix.
    pub fn matrix(self) -> Mat4 {
        match self {
            Self::Matrix(matrix) => matrix,
            Self::Parts(scale, turn, offset) => Mat4::from_scale_rotation_translation(scale, turn, offset),
        }
    }

    /// As scale, rotation and translation.
    pub fn parts(self) -> (Vec3, Quat, Vec3) {
        match self {
            Self::Matrix(matrix) => matrix.to_scale_rotation_translation(),
            Self::Parts(scale, turn, offset) => (scale, turn, offset),
        }
    }
}

/// A place in the hierarchy, and what is shown there.
#[derive(Clone, Debug)]
pub struct Node {
    /// An index into [`Model::nodes`](crate::Model::nodes).
    pub parent: Option<usize>,
    /// At rest.
    pub transform: Transform,
    /// An index into [`Model::meshes`](crate::Model::meshes). None for a node outside the default scene.
    pub mesh: Option<usize>,
    /// An index into [`Model::skins`](crate::Model::skins).
    pub skin: Option<usize>,
}

/// The nodes that deform a mesh.
#[derive(Clone, Debug)]
pub struct Skin {
    /// Indices into [`Model::nodes`](crate::Model::nodes).
    pub joints: Vec<usize>,
    /// For each joint, from the mesh's space to the joint's.
    pub inverse_binds: Vec<Mat4>,
}

impl Skin {
    /// For each joint, from the mesh's space to the world, given every node's world matrix.
    pub fn matrices(&self, pose: &[Mat4]) -> impl Iterator<Item = Mat4> {
        self.joints.iter().zip(&self.inverse_binds).map(|(&joint, &inverse_bind)| pose[joint] * inverse_bind)
    }
}

pub(crate) fn unit_quaternion(xyzw: [f32; 4]) -> Quat {
    glam::Vec4::from(xyzw).try_normalize().map_or(Quat::IDENTITY, Quat::from_vec4)
}

/// The nodes, and their indices with parents first.
pub(crate) fn read_nodes(file: &File) -> Result<(Vec<Node>, Vec<usize>), Problem> {
    let json = &file.json;
    if json.nodes.is_empty() {
        // A library of meshes with no scene: show them all.
        let transform = Transform::Matrix(Mat4::IDENTITY);
        let nodes = (0..json.meshes.len()).map(|mesh| Node { parent: None, transform, mesh: Some(mesh), skin: None });
        return Ok((nodes.collect(), (0..json.meshes.len()).collect()));
    }
    let (order, parents) = sort(&json.nodes)?;
    let scene = json.scenes.get(json.scene.unwrap_or(0));
    let mut shown = vec![scene.is_none(); order.len()];
    for &root in scene.iter().flat_map(|scene| &scene.nodes) {
        item(&json.nodes, root, "node")?;
        shown[root] = true;
    }
    for &node in &order {
        shown[node] |= parents[node].is_some_and(|parent| shown[parent]);
    }

    let mut nodes = Vec::new();
    for (index, node) in json.nodes.iter().enumerate() {
        node.mesh.map(|mesh| item(&json.meshes, mesh, "mesh")).transpose()?;
        node.skin.map(|skin| item(&json.skins, skin, "skin")).transpose()?;
        let transform = match &node.matrix {
            Some(columns) => Transform::Matrix(Mat4::from_cols_array(columns)),
            None => Transform::Parts(node.scale.into(), unit_quaternion(node.rotation), node.translation.into()),
        };
        require!(transform.matrix().is_finite(), "the transform of node {index} is not finite");
        nodes.push(Node {
            parent: parents[index],
            transform,
            mesh: node.mesh.filter(|_| shown[index]),
            skin: node.skin,
        });
    }
    Ok((nodes, order))
}

/// Node indices with parents first, and each node's parent. It does not recurse, so any depth will do.
fn sort(nodes: &[crate::schema::Node]) -> Result<(Vec<usize>, Vec<Option<usize>>), Problem> {
    let (mut parents, mut waiting) = (vec![None; nodes.len()], vec![0; nodes.len()]);
    for (index, node) in nodes.iter().enumerate() {
        for &child in &node.children {
            item(nodes, child, "node")?;
            parents[child] = Some(index);
            waiting[child] += 1;
        }
    }
    let shared = waiting.iter().position(|&count| count > 1);
    let mut order: Vec<_> = (0..nodes.len()).filter(|&node| waiting[node] == 0).collect();
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        for &child in &nodes[node].children {
            waiting[child] -= 1;
            order.extend((waiting[child] == 0).then_some(child));
        }
        next += 1;
    }
    if let Some(mut node) = waiting.iter().position(|&count| count > 0) {
        // What is left is in a cycle or below one. Climbing through it ends in the cycle.
        for (index, stuck) in nodes.iter().enumerate().filter(|&(index, _)| waiting[index] > 0) {
            stuck.children.iter().for_each(|&child| parents[child] = Some(index));
        }
        for _ in nodes {
            node = parents[node].unwrap_or(node);
        }
        return Err(Problem::Cycle(node));
    }
    require!(shared.is_none(), "node {} has two parents", shared.unwrap_or(0));
    Ok((order, parents))
}

pub(crate) fn read_skins(file: &File, nodes: &[Node], meshes: &[Mesh]) -> Result<Vec<Skin>, Problem> {
    let mut skins = Vec::new();
    for (index, skin) in file.json.skins.iter().enumerate() {
        skin.joints.iter().try_for_each(|&joint| item(nodes, joint, "node").map(drop))?;
        let inverse_binds: Vec<_> = match skin.inverse_bind_matrices {
            Some(accessor) => file.floats(accessor, [0.0; 16])?.iter().map(Mat4::from_cols_array).collect(),
            None => vec![Mat4::IDENTITY; skin.joints.len()],
        };
        require!(inverse_binds.len() >= skin.joints.len(), "skin {index} has fewer matrices than joints");
        skins.push(Skin { joints: skin.joints.clone(), inverse_binds });
    }
    for (mesh, skin) in nodes.iter().filter_map(|node| node.mesh.zip(node.skin)) {
        let used = meshes[mesh].primitives.iter().flat_map(|primitive| &primitive.influences).flat_map(|i| i.joints);
        used.max().map(|joint| item(&skins[skin].joints, joint as usize, "joint")).transpose()?;
    }
    Ok(skins)
}
