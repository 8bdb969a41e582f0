//! Options as one string, so that a new one needs no new function.

use std::io::{Write, stderr};

use coldcast::{Level, Options, RelocationModel};

pub fn parse(text: &str) -> Result<Options, String> {
    text.split_whitespace().try_fold(Options::new(), |options, setting| {
        apply(options, setting).ok_or_else(|| format!("error: `{setting}` is not an option; coldcast.h lists them"))
    })
}

fn apply(options: Options, setting: &str) -> Option<Options> {
    Some(match setting.split_once('=')? {
        ("level", "0") => options.level(Level::O0),
        ("level", "2") => options.level(Level::O2),
        ("level", "s") => options.level(Level::Os),
        ("level", "z") => options.level(Level::Oz),
        ("threads", most) => options.threads(most.parse().ok()?),
        ("target", triple) => options.target(triple),
        ("cpu", name) => options.cpu(name),
        ("features", list) => options.features(list),
        ("relocation-model", "pic") => options.relocation_model(RelocationModel::Pic),
        ("relocation-model", "pie") => options.relocation_model(RelocationModel::Pie),
        ("relocation-model", "static") => options.relocation_model(RelocationModel::Static),
        ("function-sections", on @ ("0" | "1")) => options.function_sections(on == "1"),
        ("data-sections", on @ ("0" | "1")) => options.data_sections(on == "1"),
        ("strip-debug", on @ ("0" | "1")) => options.strip_debug(on == "1"),
        ("perf-map", on @ ("0" | "1")) => options.perf_map(on == "1"),
        ("warnings", "0") => options.on_warning(|_| {}),
        ("warnings", "1") => options.on_warning(|warning| _ = writeln!(stderr(), "{warning}")),
        _ => return None,
    })
}
