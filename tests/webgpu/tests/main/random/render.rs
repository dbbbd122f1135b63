//! Render passes, with the state and the queries that bundles lack.

use wgpu::{RenderPass, RenderPassDescriptor, RenderPassTimestampWrites};

use super::commands::Recording;
use super::program::Program;
use super::queries::QuerySet;
use super::side::{Id, limits};

impl Program<'_> {
    pub fn render_pass(&mut self) -> Option<()> {
        let (targets, read_only) = self.drawable_targets();
        let attachments = self.attachments(&targets, read_only)?;
        let (size, zeroing) = (attachments.size?, attachments.zeroing());
        let (timestamps, queries) = (self.pass_timestamps(), if self.one_in(3) { self.query_set(false) } else { None });
        let (encoder, pass, occlusion) = (self.encoder(), self.id(), queries.map(|set| set.id));
        let step = step!(BeginRender, "begin_render"(encoder, pass, attachments, timestamps, occlusion), |side| {
            let (set, occlusion) = (side.optional(timestamps.map(|(set, ..)| set))?, side.optional(occlusion)?);
            let timestamp_writes =
                set.as_ref().zip(timestamps).map(|(query_set, (_, beginning, end))| RenderPassTimestampWrites {
                    query_set,
                    beginning_of_pass_write_index: beginning,
                    end_of_pass_write_index: end,
                });
            let desc = RenderPassDescriptor {
                timestamp_writes,
                occlusion_query_set: occlusion.as_ref(),
                ..Default::default()
            };
            let mut open = attachments.begin(side, encoder, desc)?;
            // wgpu refuses to blend with a constant that was never set, where WebGPU has zero.
            open.set_blend_constant(wgpu::Color::TRANSPARENT);
            side.put(pass, open);
        });
        self.record(encoder, step);
        let mut recording = Recording::in_pass(encoder, pass);
        for index in 0..self.one_of(&[0, 1, 1, 2, 3, 4]) {
            self.set_state(encoder, pass, size);
            let counts = queries.is_some_and(|set| index < set.count) && self.rng.bool();
            let begun =
                (counts || (self.one_in(4) && self.flaw())).then(|| self.begin_query(encoder, pass, queries, index));
            match self.one_in(4) {
                true => self.execute_bundles(&mut recording, &targets, read_only),
                false => self.draw(&mut recording, &targets, read_only),
            };
            if begun.is_some() != (self.one_in(4) && self.flaw()) {
                let step = step!(Occlusion, "end_query"(pass), |side| side
                    .get_mut::<RenderPass<'_>>(pass)?
                    .end_occlusion_query());
                self.record(encoder, step);
            }
            self.interrupt(encoder);
        }
        let step = step!(Plain, "end_render"(pass), |side| {
            drop(side.take::<RenderPass<'_>>(pass)?);
            if side.is_stock {
                let scope = side.device.push_error_scope(wgpu::ErrorFilter::Validation);
                zeroing.iter().for_each(|zeroing| drop(zeroing.begin(side, encoder, Default::default())));
                side.displace_attachments(encoder);
                drop(scope);
            }
        });
        self.record(encoder, step)
    }

    fn begin_query(&mut self, encoder: Id, pass: Id, set: Option<QuerySet>, index: u32) {
        let index = self.or(index, &[0, set.map_or(1, |set| set.count)]);
        let step = step!(Occlusion, "begin_query"(pass, index), |side| side
            .get_mut::<RenderPass<'_>>(pass)?
            .begin_occlusion_query(index));
        self.record(encoder, step);
    }

    /// At times sets the viewport, the scissor, or the stencil reference and the blend constant.
    fn set_state(&mut self, encoder: Id, pass: Id, (width, height): (u32, u32)) {
        self.tempt(1);
        let step = match self.rng.u32(..5) {
            0 => {
                let most = limits().max_texture_dimension_2d as f32;
                let [x, y] = [(); 2].map(|()| self.one_of(&[0.0, 0.0, 1.0, -2.5, -most]));
                let [w, h] = [width, height].map(|side| self.one_of(&[side as f32, 3.0, 2.0 * most / 3.0, most]));
                let depths = self.one_of(&[[0.0, 1.0], [0.25, 0.75], [0.5, 0.5]]);
                let mut values = [x, y, w, h, depths[0], depths[1]];
                let wrong = [
                    (0, -2.0 * most - 1.0),
                    (1, 2.0 * most - 1.0),
                    (2, most + 1.0),
                    (3, -1.0),
                    (4, -0.5),
                    (5, 1.5),
                    (5, 0.0),
                ];
                let (index, value) = self.or((0, x), &wrong);
                values[index] = value;
                step!(SetViewport, "set_viewport"(pass, values), |side| {
                    let [x, y, w, h, near, far] = values;
                    side.get_mut::<RenderPass<'_>>(pass)?.set_viewport(x, y, w, h, near, far);
                })
            }
            1 => {
                let (x, y) = (self.part(width), self.part(height));
                let right = [x.start, y.start, x.len() as u32, if self.one_in(8) { 0 } else { y.len() as u32 }];
                let values = self.or(right, &[[1, 0, width, 1], [0, height + 1, 1, 0], [u32::MAX, 0, 2, 1]]);
                step!(SetScissor, "set_scissor"(pass, values), |side| {
                    let [x, y, w, h] = values;
                    side.get_mut::<RenderPass<'_>>(pass)?.set_scissor_rect(x, y, w, h);
                })
            }
            2 => {
                let value = self.rng.u32(..300);
                step!(Plain, "set_constants"(pass, value), |side| {
                    let pass = side.get_mut::<RenderPass<'_>>(pass)?;
                    pass.set_stencil_reference(value);
                    pass.set_blend_constant(wgpu::Color { r: f64::from(value) / 300.0, g: 0.5, b: 0.25, a: 1.0 });
                })
            }
            _ => return,
        };
        self.record(encoder, step);
    }
}
