//! `halcyte info`.

use anyhow::Result;
use halcyte::shader::Compiler;
use halcyte::{AdapterInfo, Instance, Limits};
use serde_json::{Value, json};

use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// Prints all that is known, and then fails if a program would find no adapter.
pub fn info(options: &Options) -> Result<()> {
    let instance = Instance::default();
    let default = instance.default_adapter();
    let compiler = Compiler::default().slang_path();
    let is_default = |adapter| default.as_ref().is_ok_and(|default| std::ptr::eq(*default, adapter));
    let adapters =
        instance.adapters().enumerate().map(|(index, found)| adapter(index, found.info(), is_default(found)));
    let backends =
        instance.backends().map(|(name, found)| json!({ "name": name, "error": found.err().map(ToString::to_string) }));
    let report = json!({
        "adapters": adapters.collect::<Vec<_>>(),
        "backends": backends.collect::<Vec<_>>(),
        "shader_compiler": compiler.as_ref().ok().map(|path| path.to_string_lossy()),
    });
    output::print(&if options.json { format!("{report:#}\n") } else { text(&report) })?;
    default?;
    Ok(())
}

fn adapter(index: usize, info: &AdapterInfo, default: bool) -> Value {
    let heaps = info.memory.iter().map(|heap| {
        json!({ "size": heap.size, "budget": heap.budget, "used": heap.used, "device_local": heap.device_local })
    });
    json!({
        "index": index,
        "name": info.name,
        "backend": info.backend,
        "kind": format!("{:?}", info.kind).to_lowercase(),
        "vendor": info.vendor,
        "device": info.device,
        "driver": info.driver,
        "default": default,
        "usable": info.lacks.is_empty(),
        "lacks": info.lacks,
        "features": info.features.iter_names().map(|(name, _)| name).collect::<Vec<_>>(),
        "limits": limits(&info.limits),
        "memory": heaps.collect::<Vec<_>>(),
        "workarounds": info.workarounds,
    })
}

fn limits(limits: &Limits) -> Value {
    macro_rules! fields {
        ($($name:ident)*) => { json!({ $(stringify!($name): limits.$name),* }) };
    }
    let mut fields = fields! {
        max_buffer_size max_texture_size max_texture_size_3d max_texture_layers max_color_attachments max_sampled_views
        max_storage_views max_samplers max_anisotropy max_workgroups max_workgroup_size max_workgroup_threads
        max_workgroup_memory min_subgroup_size max_subgroup_size max_indirect_draws copy_offset_alignment
        copy_row_alignment timestamp_period max_varyings matrix_workgroup_memory max_render_layers max_views
        shading_rate_tile
    };
    fields["cooperative_matrices"] = limits.matrix_shapes().map(ToString::to_string).collect();
    fields
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn text(report: &Value) -> String {
    let mut lines = Vec::new();
    for adapter in items(&report["adapters"]) {
        let [index, name, backend, kind] = ["index", "name", "backend", "kind"].map(|key| plain(&adapter[key]));
        let default = if adapter["default"] == true { ", default" } else { "" };
        lines.push(format!("{index}: {name} ({backend}, {kind}{default})"));
        let mut row = |label: &str, text: String| lines.push(format!("  {label:<24}{text}"));
        row("driver", plain(&adapter["driver"]));
        items(&adapter["lacks"]).for_each(|reason| row("unusable", plain(reason)));
        items(&adapter["workarounds"]).for_each(|name| row("workaround", plain(name)));
        for heap in items(&adapter["memory"]) {
            let [size, budget, used] = ["size", "budget", "used"].map(|key| heap[key].as_u64().unwrap_or(0) >> 20);
            let label = if heap["device_local"] == true { "device memory" } else { "host memory" };
            row(label, format!("{size} MiB, with a budget of {budget} MiB and {used} MiB used"));
        }
        if adapter["usable"] == true {
            for (index, features) in items(&adapter["features"]).map(plain).collect::<Vec<_>>().chunks(4).enumerate() {
                row(if index == 0 { "features" } else { "" }, features.join(" "));
            }
            for (name, limit) in adapter["limits"].as_object().into_iter().flatten() {
                match limit.as_array().filter(|items| items.first().is_some_and(Value::is_string)) {
                    Some(items) => items.iter().for_each(|item| row(name, plain(item))),
                    None => row(name, plain(limit)),
                }
            }
        }
        lines.push(String::new());
    }
    for backend in items(&report["backends"]).filter(|backend| !backend["error"].is_null()) {
        lines.push(format!("{} did not load: {}", plain(&backend["name"]), plain(&backend["error"])));
    }
    let compiler = report["shader_compiler"].as_str().unwrap_or("not found; `halcyte setup` installs it");
    lines.push(format!("shader compiler: {compiler}\n"));
    lines.join("\n")
}
