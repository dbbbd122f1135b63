//! What egui shows: the settings, the GPU's timings, loading progress and shader errors.

use std::time::Duration;

use egui::{Align2, Color32, Context, ProgressBar, RichText};

use crate::render::Settings;
use crate::stage::Stage;

/// Which moment of which animation is shown.
pub struct Playback {
    /// None for the rest pose.
    pub animation: Option<usize>,
    pub time: f32,
    pub playing: bool,
}

pub struct Panel<'a> {
    pub stage: &'a Stage,
    pub adapter: &'a str,
    pub timings: &'a [(String, Duration)],
    /// How many instances culling has left, and how many there are.
    pub shown: Option<(u32, usize)>,
    pub settings: &'a mut Settings,
    pub playback: &'a mut Playback,
}

impl Panel<'_> {
    pub fn show(&mut self, context: &Context) {
        let window = egui::Window::new(&self.stage.name).default_pos([12.0, 12.0]).default_width(230.0);
        window.resizable(false).show(context, |ui| {
            let parts = self.stage.model.instances();
            let count: usize = parts.map(|(_, part)| part.indices.len() / part.topology as usize).sum();
            ui.label(format!("{count} primitives on {}", self.adapter));
            ui.separator();
            self.effects(ui);
            if !self.stage.model.animations.is_empty() {
                ui.separator();
                self.animation(ui);
            }
            ui.separator();
            self.timings(ui);
            ui.separator();
            ui.weak("Drag to orbit, right-drag to pan, scroll to zoom. F frames the model and H hides this.");
        });
    }

    fn effects(&mut self, ui: &mut egui::Ui) {
        let settings = &mut *self.settings;
        ui.checkbox(&mut settings.unlit, "Base colour only");
        ui.add_enabled_ui(!settings.unlit, |ui| {
            ui.checkbox(&mut settings.shadows, "Shadows");
            ui.checkbox(&mut settings.occlusion, "Ambient occlusion");
            ui.checkbox(&mut settings.bloom, "Bloom");
            ui.checkbox(&mut settings.temporal, "Temporal anti-aliasing");
            let count = self.shown.map_or(String::new(), |(shown, all)| format!(": {shown} of {all} drawn"));
            ui.checkbox(&mut settings.culling, format!("Culling{count}"));
            ui.add(egui::Slider::new(&mut settings.exposure, -4.0..=4.0).text("Exposure"));
        });
    }

    fn animation(&mut self, ui: &mut egui::Ui) {
        let (animations, playback) = (&self.stage.model.animations, &mut *self.playback);
        let name = |index: Option<usize>| index.map_or("Rest pose", |index| &animations[index].name);
        ui.horizontal(|ui| {
            egui::ComboBox::from_id_salt("animation").selected_text(name(playback.animation)).show_ui(ui, |ui| {
                for choice in [None].into_iter().chain((0..animations.len()).map(Some)) {
                    ui.selectable_value(&mut playback.animation, choice, name(choice));
                }
            });
            ui.checkbox(&mut playback.playing, "Play");
        });
        if let Some(index) = playback.animation {
            let duration = animations[index].duration().max(1e-3);
            playback.time = playback.time.rem_euclid(duration);
            let slider = egui::Slider::new(&mut playback.time, 0.0..=0.9999 * duration).suffix(" s");
            ui.add(slider.clamping(egui::SliderClamping::Edits));
        }
    }

    fn timings(&self, ui: &mut egui::Ui) {
        let total = ("GPU time".to_owned(), self.timings.iter().map(|(_, time)| *time).sum());
        egui::Grid::new("timings").striped(true).show(ui, |ui| {
            for (name, time) in self.timings.iter().chain([&total]) {
                ui.label(name);
                ui.monospace(format!("{:8.2} ms", 1e3 * time.as_secs_f64()));
                ui.end_row();
            }
        });
    }
}

pub fn progress(context: &Context, fraction: f32) {
    egui::Area::new("progress".into()).anchor(Align2::CENTER_CENTER, [0.0, 0.0]).show(context, |ui| {
        ui.add(ProgressBar::new(fraction).desired_width(260.0).text(format!("Loading: {:.0}%", 100.0 * fraction)));
    });
}

pub fn error(context: &Context, message: &str) {
    egui::Area::new("error".into()).anchor(Align2::LEFT_BOTTOM, [12.0, -12.0]).show(context, |ui| {
        ui.set_max_width(context.content_rect().width() - 40.0);
        egui::Frame::new().fill(Color32::from_rgb(80, 16, 16)).inner_margin(8).show(ui, |ui| {
            // The whole message is on standard error.
            let start = message.lines().take(7).collect::<Vec<_>>().join("\n");
            ui.label(RichText::new(start).monospace().color(Color32::WHITE));
        });
    });
}
