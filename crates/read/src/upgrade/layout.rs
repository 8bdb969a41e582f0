//! Data layouts that a later release has added to.

use ir::{DataLayout, Module};

pub fn update_data_layout(module: &mut Module) {
    if let Some(text) = module.triple.updated_data_layout(&module.types.data_layout().text.to_string())
        && let Ok(layout) = DataLayout::parse(text.as_bytes())
    {
        module.types.set_data_layout(layout);
    }
}
