//! The fixed-function state of a render pipeline.

use halcyte::{BlendFactor, BlendOp, ColorMask, Compare, Face, Format, FrontFace, IndexFormat, StencilOp, Topology};

use crate::abi::*;

enums! {
    /// How vertices make primitives.
    Topology from 0 { TriangleList, TriangleStrip, LineList, LineStrip, PointList }
    /// A side of a triangle.
    Face from 1 { Front, Back }
    /// The winding of the triangles that face the front: counter-clockwise or clockwise.
    FrontFace from 0 { Ccw, Cw }
    /// The type of an index.
    IndexFormat from 1 { U16, U32 }
    /// What a colour is multiplied by before it is blended.
    BlendFactor from 1 {
        Zero, One, Src, OneMinusSrc, SrcAlpha, OneMinusSrcAlpha, Dst, OneMinusDst, DstAlpha, OneMinusDstAlpha,
        SrcAlphaSaturated, Constant, OneMinusConstant, Src1, OneMinusSrc1, Src1Alpha, OneMinusSrc1Alpha,
    }
    /// How the two colours are combined.
    BlendOp from 0 { Add, Subtract, ReverseSubtract, Min, Max }
    /// What happens to the stencil value.
    StencilOp from 0 { Keep, Zero, Replace, Invert, IncrementClamp, DecrementClamp, IncrementWrap, DecrementWrap }
}

structs!(
    /// How channels are blended. By default the new value replaces the old.
    struct Blend {
        /// The default is one.
        src: Enum<BlendFactor>,
        /// The default is zero.
        dst: Enum<BlendFactor>,
        op: Enum<BlendOp>,
    }

    /// A colour target of a pipeline.
    struct ColorTarget {
        format: Enum<Format>,
        color: Blend,
        alpha: Blend,
        /// The channels that are not written: the sum of 1 for red, 2 for green, 4 for blue and 8 for alpha.
        keep_channels: u32,
        reserved: Reserved<2>,
    }

    /// The stencil test for one side of triangles.
    struct StencilFace {
        /// The default is to pass always.
        compare: Enum<Compare>,
        fail: Enum<StencilOp>,
        depth_fail: Enum<StencilOp>,
        pass: Enum<StencilOp>,
    }

    /// The depth and stencil target of a pipeline, and its tests.
    struct DepthStencil {
        /// By default there is no such target.
        format: Enum<Format>,
        /// The default is less.
        compare: Enum<Compare>,
        bias: i32,
        bias_slope: f32,
        bias_clamp: f32,
        stencil_front: StencilFace,
        stencil_back: StencilFace,
        /// The bits of the stencil that the test does not read.
        stencil_ignore_bits: u8,
        /// The bits of the stencil that are not written.
        stencil_keep_bits: u8,
        /// Depth is tested, and not written.
        keep_depth: Bool,
        reserved: Reserved<2>,
    }

    /// How primitives are assembled and rasterized.
    struct Primitive {
        topology: Enum<Topology>,
        /// By default no triangle is culled.
        cull: Enum<Face>,
        front_face: Enum<FrontFace>,
        /// A strip that is drawn with indices needs their format.
        strip_index_format: Enum<IndexFormat>,
        wireframe: Bool,
        depth_clamp: Bool,
        reserved: Reserved<2>,
    }
);

impl Blend {
    const REPLACE: halcyte::BlendEquation = halcyte::BlendEquation::add(BlendFactor::One, BlendFactor::Zero);

    fn get(&self) -> Result<halcyte::BlendEquation> {
        let (src, dst) = (self.src.or(Self::REPLACE.src)?, self.dst.or(Self::REPLACE.dst)?);
        Ok(halcyte::BlendEquation { src, dst, op: self.op.get()? })
    }
}

impl ColorTarget {
    pub fn get(&self) -> Result<halcyte::ColorTarget> {
        let mut target = halcyte::ColorTarget::new(self.format.get()?);
        let blend = halcyte::Blend { color: self.color.get()?, alpha: self.alpha.get()? };
        target.blend = (blend != halcyte::Blend::both(Blend::REPLACE)).then_some(blend);
        let kept = u8::try_from(self.keep_channels).ok().and_then(ColorMask::from_bits);
        target.write_mask = !kept.ok_or_else(|| invalid("`keep_channels` must be from 0 to 15"))?;
        Ok(target)
    }
}

impl StencilFace {
    fn get(&self) -> Result<halcyte::StencilFace> {
        let (compare, pass) = (self.compare.or(Compare::Always)?, self.pass.get()?);
        Ok(halcyte::StencilFace { compare, fail: self.fail.get()?, depth_fail: self.depth_fail.get()?, pass })
    }
}

impl DepthStencil {
    pub fn get(&self) -> Result<Option<halcyte::DepthStencil>> {
        let Some(format) = self.format.optional()? else { return Ok(None) };
        let mut target = halcyte::DepthStencil::new(format);
        target.compare = self.compare.or(target.compare)?;
        target.write = !self.keep_depth.get();
        target.bias = halcyte::DepthBias { constant: self.bias, slope: self.bias_slope, clamp: self.bias_clamp };
        let (front, back) = (self.stencil_front.get()?, self.stencil_back.get()?);
        if [front, back] != [halcyte::StencilFace::new(Compare::Always, StencilOp::Keep); 2] {
            let stencil = halcyte::Stencil::new(front).back(back);
            target.stencil = Some(stencil.read_mask(!self.stencil_ignore_bits).write_mask(!self.stencil_keep_bits));
        }
        Ok(Some(target))
    }
}

impl Primitive {
    pub fn get(&self) -> Result<halcyte::Primitive> {
        let mut primitive = halcyte::Primitive::default();
        primitive.topology = self.topology.get()?;
        primitive.cull = self.cull.optional()?;
        primitive.front_face = self.front_face.get()?;
        primitive.strip_index_format = self.strip_index_format.optional()?;
        primitive.wireframe = self.wireframe.get();
        primitive.depth_clamp = self.depth_clamp.get();
        Ok(primitive)
    }
}
