//! A list of another tool's flags, as the `.flags` files beside this one write it.
//!
//! | Entry | Stands for |
//! |---|---|
//! | `-name` | That flag, alone or with any value |
//! | `-name=value` | That flag with that value |
//! | `-start*` | Every flag that starts so |
//! | `-name:` or `-start*:` | The same, and the next word is its value, even if that starts with a dash |
//! | `-name:=` | Only that the next word is its value. Other entries say which values are understood |
//!
//! A line that starts with `#` gives the reason why the entries under it are in the list.

use std::collections::HashSet;

#[derive(Default)]
pub struct FlagList {
    whole: HashSet<&'static str>,
    starts: Vec<&'static str>,
    with_next_word: Vec<&'static str>,
}

impl FlagList {
    pub fn parse(text: &'static str) -> Self {
        let mut list = Self::default();
        for entry in text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_ascii_whitespace) {
            if let Some(name) = entry.strip_suffix(":=") {
                list.with_next_word.push(name);
                continue;
            }
            list.with_next_word.extend(entry.strip_suffix(':'));
            let entry = entry.trim_end_matches(':');
            match entry.strip_suffix('*') {
                Some(start) => list.starts.push(start),
                None => _ = list.whole.insert(entry),
            }
        }
        list
    }

    pub fn takes_next_word(&self, flag: &str) -> bool {
        let is_flag = |name: &&str| name.strip_suffix('*').map_or(*name == flag, |start| flag.starts_with(start));
        self.with_next_word.iter().any(is_flag)
    }

    /// `flag` is a name, with `=` and a value if it has one.
    pub fn contains(&self, flag: &str) -> bool {
        let name = flag.split_once('=').map_or(flag, |(name, _)| name);
        self.whole.contains(name)
            || self.whole.contains(flag)
            || self.starts.iter().any(|start| name.starts_with(start))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_of_entry_matches_what_it_says() {
        let list = super::FlagList::parse("# -comment\n-any -one=1 -f* -next: -pick:= -pick=-a");
        for flag in ["-any", "-any=x=y", "-one=1", "-foo=1", "-next=-b", "-pick=-a"] {
            assert!(list.contains(flag), "{flag}");
        }
        for flag in ["-comment", "-anything", "-one", "-one=2", "-pick=-b"] {
            assert!(!list.contains(flag), "{flag}");
        }
        assert_eq!(["-any", "-next", "-pick"].map(|flag| list.takes_next_word(flag)), [false, true, true]);
    }
}
