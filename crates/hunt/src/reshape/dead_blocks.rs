//! Gives some functions a block that cannot be reached, and that leads into the middle of the rest.
//!
//! The whole optimiser removes such blocks first, but a pass that is run alone has to cope with them.

use super::{dice_for, first_name, items};

/// What the phis of its target get from it.
const ENTRY: &str = ", [ poison, %unreached ]";

pub fn add_dead_blocks(module: &str) -> String {
    items(module).map(|item| with_dead_block(item).unwrap_or_else(|| item.to_owned())).collect()
}

fn with_dead_block(item: &str) -> Option<String> {
    let mut dice = dice_for(first_name(item));
    if !item.starts_with("define ") || item.contains("pad ") || dice.bool() {
        return None;
    }
    let mut lines = Vec::from_iter(item.lines().map(str::to_owned));
    // The first line after the header starts the entry block.
    let labels = Vec::from_iter((2..lines.len()).filter(|&index| lines[index].ends_with(':')));
    let target = dice.choice(labels)?;
    for phi in lines[target + 1..].iter_mut().take_while(|line| line.contains(" = phi ")) {
        phi.insert_str(phi.rfind(']')? + 1, ENTRY);
    }
    let jump = format!("unreached:\n  br label %{}", lines[target].trim().trim_end_matches(':'));
    lines.insert(lines.len() - 1, jump);
    Some(lines.join("\n") + "\n")
}
