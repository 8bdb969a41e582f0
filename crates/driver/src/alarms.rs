//! The attributes by which a module asks to be told of something in its finished code: a call that the optimiser was
//! meant to remove, or a large frame.

use codegen::{Code, Reaction, Referent, Settings};
use ir::verify::{Place, Problem};
use ir::{AttrListId, AttrSet, GlobalId, Module};

/// What there is to say about one function.
pub fn raised_by(module: &Module, settings: &Settings, id: GlobalId, code: &Code) -> Vec<(Reaction, Problem)> {
    let mut alarms = Vec::new();
    let mut raise =
        |reaction, message| alarms.push((reaction, Problem { message, place: Place::Global(id), related: None }));
    let name = &module.global(id).name;
    for reference in &code.text.references {
        let (true, Referent::Global(callee)) = (reference.kind.is_call(), reference.referent) else { continue };
        for (key, reaction) in [("dontcall-error", Reaction::Deny), ("dontcall-warn", settings.on_marked_call)] {
            if let Some(why) = attributes(module, callee).string(key) {
                raise(
                    reaction,
                    format!("`{name}` calls `{}`, which is marked `{key}`: {why}", module.global(callee).name),
                );
            }
        }
    }
    let limit =
        attributes(module, id).string("warn-stack-size").and_then(|limit| limit.to_string().parse::<u32>().ok());
    if let Some(limit) = limit
        && code.frame_size > limit
    {
        let (size, source) = (code.frame_size, "`warn-stack-size` (-Wframe-larger-than)");
        raise(
            settings.on_large_frame,
            format!("the stack frame of `{name}` has {size} bytes, which exceeds the {limit} of {source}"),
        );
    }
    alarms
}

fn attributes(module: &Module, id: GlobalId) -> &AttrSet {
    module.attrs.function(module.global(id).as_function().map_or(AttrListId::EMPTY, |header| header.attrs))
}
