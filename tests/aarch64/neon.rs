//! Every function and macro of `arm_neon.h`, on random bits.

use std::fmt::Write;

use crate::native::Workspace;
use crate::{CLANG, OURS, printed};

const FLAGS: &[&str] = &["-march=armv8.6-a+crypto+sha3+sm4+fp16+fp16fml", "-ffp-contract=off", "-w"];
/// Parts of the names that need the extensions of Armv9, or the loads and stores of Armv8.9. Qemu has none of these.
const TOO_NEW: &[&str] = &["mf8", "_fpm", "vluti", "vamax", "vamin", "vscale", "vldap1", "vstl1", "vmmlaq_f"];

struct Intrinsic<'a> {
    name: &'a str,
    /// The type of each parameter. `None` for a constant.
    params: Vec<Option<&'a str>>,
}

/// Reads a line of the preprocessed header.
fn parse(line: &str) -> Option<Intrinsic<'_>> {
    if let Some(definition) = line.strip_prefix("#define ") {
        let (name, (params, body)) =
            definition.split_once('(').and_then(|(name, rest)| Some((name, rest.split_once(')')?)))?;
        // A macro copies each argument that is neither a constant nor a pointer to a variable.
        let type_of = |param| body[..body.find(&format!(" = {param};"))?].rsplit(' ').nth(1);
        let mut params = Vec::from_iter(params.split(',').map(type_of));
        if name.starts_with("vld") || name.starts_with("vst") {
            params[0] = Some("void *");
        }
        return Some(Intrinsic { name, params });
    }
    let (head, params) = line.strip_prefix("static ")?.strip_suffix(") {")?.rsplit_once('(')?;
    let params = params.split(", ").map(|param| param.rsplit_once(' ').map(|(ty, _)| ty)).collect();
    Some(Intrinsic { name: head.rsplit(' ').next()?, params })
}

impl Intrinsic<'_> {
    /// A number that suits a count or a lane.
    fn constant(&self) -> u32 {
        let may_have_one_lane = self.name.ends_with("64") || self.name.starts_with("vcmla");
        if self.name.contains("_n_") || self.name.starts_with("vxar") { 3 } else { (!may_have_one_lane).into() }
    }

    fn case(&self) -> String {
        let argument = |(index, param): (usize, &Option<&str>)| match param {
            Some(ty) if ty.ends_with('*') => "memory".to_owned(),
            Some(ty) => format!("INPUT({ty}, {index})"),
            None => self.constant().to_string(),
        };
        let arguments = Vec::from_iter(self.params.iter().enumerate().map(argument)).join(", ");
        let kind = if self.name.starts_with("vst") { "STORING" } else { "COMPUTING" };
        format!("{kind}(try_{0}, {0}({arguments}))\n", self.name)
    }
}

#[test]
#[ignore = "needs clang-22, lld-22 and qemu-user"]
fn intrinsics_give_what_clangs_do() {
    let workspace = Workspace::new();
    let mut source = include_str!("neon.h").to_owned();
    workspace.write("header.c", &source);
    workspace.build(&[CLANG, FLAGS, &["-E", "-dD", "header.c", "-o", "header.i"]].concat());
    let header = workspace.read("header.i");
    let is_tested =
        |name: &str| name.starts_with('v') && name.contains('_') && !TOO_NEW.iter().any(|part| name.contains(part));
    let intrinsics = Vec::from_iter(header.lines().filter_map(parse).filter(|intrinsic| is_tested(intrinsic.name)));
    assert!(intrinsics.len() > 4000, "only {} were found", intrinsics.len());
    source.extend(intrinsics.iter().map(Intrinsic::case));
    source += "int main(void) {\n";
    for Intrinsic { name, .. } in &intrinsics {
        writeln!(source, "    report(\"{name}\", try_{name});").unwrap();
    }
    workspace.write("cases.c", &(source + "}\n"));

    let output_of = |compiler: &[&str], level: &str| {
        workspace.build(&[compiler, FLAGS, &[level, "-c", "cases.c"]].concat());
        printed(&workspace, &["cases.o"])
    };
    let expected = output_of(CLANG, "-O0");
    assert_eq!(expected.lines().count(), intrinsics.len());
    for level in ["-O0", "-O2"] {
        let actual = output_of(OURS, level);
        let wrong = Vec::from_iter(actual.lines().zip(expected.lines()).filter(|(a, b)| a != b).map(|(line, _)| line));
        assert!(wrong.is_empty() && actual.len() == expected.len(), "{level}: {wrong:?}");
    }
}
