//! The instructions that a function is expected to compile to, as the comments inside it give them.
//!
//! ```llvm
//! define i32 @times_five(i32 %x) {
//!   ; x86-64, x86-64 -O0: lea (*,4), %eax; ret
//!   ; i686: lea (*,4), %eax
//!   ; i686: no imul *
//! ```

/// The names that a configuration may start with, and the arguments that each stands for.
const MACHINES: &[(&str, &[&str])] = &[
    ("x86-64", &["--target=x86_64-unknown-linux-gnu", "--cpu=x86-64"]),
    ("x86-64-v2", &["--target=x86_64-unknown-linux-gnu", "--cpu=x86-64-v2"]),
    ("x86-64-v3", &["--target=x86_64-unknown-linux-gnu", "--cpu=x86-64-v3"]),
    ("i686", &["--target=i686-unknown-linux-gnu"]),
    ("aarch64", &["--target=aarch64-unknown-linux-gnu"]),
];

/// All that a file expects of one way to compile it.
pub struct Configuration {
    /// As the file spells it: a machine, and perhaps more arguments.
    pub name: String,
    pub arguments: Vec<String>,
    functions: Vec<Function>,
}

struct Function {
    name: String,
    expectations: Vec<Expectation>,
}

struct Expectation {
    line: usize,
    is_forbidden: bool,
    /// One pattern for each of some instructions in a row.
    patterns: Vec<String>,
}

/// The number of the first line whose comment looks like an expectation.
pub fn first_line(text: &str) -> Option<usize> {
    text.lines().position(has_expectation).map(|index| index + 1)
}

fn has_expectation(line: &str) -> bool {
    let Some((_, comment)) = line.split_once(';') else { return false };
    let Some((names, _)) = comment.split_once(':') else { return false };
    let mut words = names.split([' ', ',']).filter(|word| !word.is_empty());
    let is_machine = |word| machine_arguments(word).is_some();
    words.next().is_some_and(is_machine) && words.all(|word| is_machine(word) || word.starts_with('-'))
}

fn machine_arguments(name: &str) -> Option<&'static [&'static str]> {
    MACHINES.iter().find(|(known, _)| *known == name).map(|&(_, arguments)| arguments)
}

/// Reads a file's expectations. Whatever would go unchecked is an error.
pub fn parse(text: &str) -> Result<Vec<Configuration>, String> {
    let mut configurations = Vec::new();
    let mut open_function = None;
    for (line, source) in (1..).zip(text.lines()) {
        let at_line = |problem| format!("line {line}: {problem}");
        if let (Some(function), Some(comment)) = (open_function, source.trim_start().strip_prefix(';')) {
            add_expectation(&mut configurations, function, line, comment).map_err(at_line)?;
        } else if has_expectation(source) {
            return Err(at_line("an expectation needs a line of its own, inside a function".into()));
        } else if source.trim_start().starts_with("define ") {
            let name = defined_name(source).ok_or_else(|| at_line("this line must name the function".into()))?;
            check_closed(open_function.replace(name))?;
        } else if let (Some(function), "}") = (open_function, source.trim_end()) {
            check_covered(&configurations, function).map_err(at_line)?;
            open_function = None;
        }
    }
    check_closed(open_function)?;
    if configurations.is_empty() {
        return Err("the file has `select`, but no function".into());
    }
    Ok(configurations)
}

fn defined_name(definition: &str) -> Option<&str> {
    let (_, rest) = definition.split_once('@')?;
    rest.split_once('(').map(|(name, _)| name)
}

fn check_closed(open_function: Option<&str>) -> Result<(), String> {
    match open_function {
        Some(function) => Err(format!("@{function} must end with a line that has only `}}`")),
        None => Ok(()),
    }
}

/// Forbidding alone is not enough, as a misspelt pattern forbids nothing.
fn check_covered(configurations: &[Configuration], name: &str) -> Result<(), String> {
    let mut is_covered = false;
    for configuration in configurations {
        let Some(function) = configuration.functions.last().filter(|function| function.name == name) else { continue };
        if function.expectations.iter().all(|expectation| expectation.is_forbidden) {
            return Err(format!("@{name} must also expect some instruction for `{}`", configuration.name));
        }
        is_covered = true;
    }
    if is_covered { Ok(()) } else { Err(format!("@{name} has no expectation")) }
}

fn add_expectation(all: &mut Vec<Configuration>, function: &str, line: usize, comment: &str) -> Result<(), String> {
    let Some((names, wanted)) = comment.split_once(':') else {
        return Err("a comment inside a function must be `; CONFIGURATION: PATTERN`; prose goes above it".into());
    };
    let forbidden = wanted.trim_start().strip_prefix("no ");
    let patterns: Vec<_> = forbidden.unwrap_or(wanted).split(';').map(single_spaced).collect();
    if patterns.iter().any(String::is_empty) {
        return Err("a pattern is empty".into());
    }
    for name in names.split(',').map(single_spaced) {
        let index = all.iter().position(|known| known.name == name).unwrap_or(all.len());
        if index == all.len() {
            all.push(Configuration::named(name)?);
        }
        all[index]
            .expect(function, Expectation { line, is_forbidden: forbidden.is_some(), patterns: patterns.clone() });
    }
    Ok(())
}

fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Configuration {
    fn named(name: String) -> Result<Self, String> {
        let (machine, flags) = name.split_once(' ').unwrap_or((&name, ""));
        let Some(arguments) = machine_arguments(machine) else {
            let known: Vec<_> = MACHINES.iter().map(|&(known, _)| known).collect();
            return Err(format!("`{machine}` is not one of the machines: {}", known.join(", ")));
        };
        let arguments = arguments.iter().copied().chain(flags.split_whitespace()).map(String::from).collect();
        Ok(Self { name, arguments, functions: Vec::new() })
    }

    fn expect(&mut self, function: &str, expectation: Expectation) {
        match self.functions.last_mut() {
            Some(last) if last.name == function => last.expectations.push(expectation),
            _ => self.functions.push(Function { name: function.into(), expectations: vec![expectation] }),
        }
    }

    /// Reports each function whose code is not as expected.
    pub fn check(&self, assembly: &str) -> Result<(), String> {
        let problems: Vec<_> = self.functions.iter().filter_map(|function| function.check(assembly).err()).collect();
        if problems.is_empty() { Ok(()) } else { Err(problems.join("\n\n")) }
    }
}

impl Function {
    fn check(&self, assembly: &str) -> Result<(), String> {
        let (name, code) = (&self.name, code_of(assembly, &self.name));
        if code.is_empty() {
            return Err(format!("@{name} is not in the assembly, so its expectations cannot be checked"));
        }
        let mut rest = &code[..];
        for expectation in &self.expectations {
            let problem = match (expectation.is_forbidden, expectation.find(&code)) {
                (true, None) => continue,
                (true, Some(_)) => "must not have",
                (false, None) => "lacks",
                (false, Some(_)) => match expectation.find(rest) {
                    Some(start) => {
                        rest = &rest[start + expectation.patterns.len()..];
                        continue;
                    }
                    None => "lacks, after what the lines before matched,",
                },
            };
            let (line, wanted, code) = (expectation.line, expectation.patterns.join("; "), code.join("\n    "));
            return Err(format!("line {line}: @{name} {problem} `{wanted}`. Its code is:\n    {code}"));
        }
        Ok(())
    }
}

impl Expectation {
    /// Where the first match starts.
    fn find(&self, code: &[String]) -> Option<usize> {
        code.windows(self.patterns.len())
            .position(|lines| self.patterns.iter().zip(lines).all(|(pattern, line)| matches(pattern, line)))
    }
}

/// A function's instructions and labels, without the padding that follows it.
fn code_of(assembly: &str, function: &str) -> Vec<String> {
    let label = format!("{function}:");
    let lines = assembly.lines().skip_while(|&line| line != label).skip(1).take_while(|line| !line.is_empty());
    let mut code: Vec<_> = lines.filter(|line| !is_data(line)).map(without_encoding).map(single_spaced).collect();
    while code.last().is_some_and(|last| last == "int3") {
        code.pop();
    }
    code
}

/// Whether a line spells out the bytes of the instruction that the comment before it shows.
fn is_data(line: &str) -> bool {
    matches!(line.split_whitespace().next(), Some(".byte" | ".ascii" | ".long"))
}

/// Where the assembler would pick other bytes, the listing has a hint in braces, or the instruction only as a comment.
fn without_encoding(line: &str) -> &str {
    let line = line.trim_start();
    match line.strip_prefix('{').and_then(|hinted| hinted.split_once('}')) {
        Some((_, instruction)) => instruction,
        None => line.trim_start_matches('#'),
    }
}

/// Whether a pattern, in which `*` stands for any text, is the whole of a line.
fn matches(pattern: &str, line: &str) -> bool {
    let Some((prefix, pattern)) = pattern.split_once('*') else { return pattern == line };
    let Some(line) = line.strip_prefix(prefix) else { return false };
    (0..=line.len()).filter_map(|skipped| line.get(skipped..)).any(|rest| matches(pattern, rest))
}

/// Tests the checker itself, as one that let everything pass would go unnoticed.
pub fn refuses_what_is_wrong() -> Result<(), String> {
    const ASSEMBLY: &str =
        "f:\n\tcmp     %esi, %edi\n\t# setl %al\n\t.byte 15, 156, 192\n\t{rex} ret\n\tint3\n\ng:\n\tud2\n";
    let function = |name: &str, comments: &str| format!("define void @{name}() {{\n{comments}\nret void\n}}\n");
    let verdict = |text: &str| parse(text)?.iter().try_for_each(|configuration| configuration.check(ASSEMBLY));

    let right = function("f", "; x86-64, i686 -O0: cmp *, %edi\n; x86-64: no ud2\n; x86-64: set*; ret");
    verdict(&right)?;
    let wrong = [
        (function("f", "; x86-64: cmp"), "line 2: @f lacks `cmp`"),
        (function("f", "; x86-64: ud2"), "lacks `ud2`"),
        (function("f", "; x86-64: int3"), "lacks `int3`"),
        (function("f", "; x86-64: cmp *; ret"), "lacks `cmp *; ret`"),
        (function("f", "; x86-64: ret\n; x86-64: cmp *"), "line 3: @f lacks, after"),
        (function("f", "; x86-64: ret\n; x86-64: ret"), "line 3: @f lacks, after"),
        (function("f", "; x86-64: ret\n; x86-64: no set*"), "must not have `set*`"),
        (function("f", "; x86-64: no ud2"), "must also expect"),
        (function("f", "; x86-64: ret;"), "is empty"),
        (function("f", "; x86_64: ret"), "not one of the machines"),
        (function("f", "; x86-64 ret"), "prose goes above"),
        (function("f", "fence acquire ; x86-64: ret"), "a line of its own"),
        (function("h", "; x86-64: ret"), "not in the assembly"),
        (format!("{right}{}", function("g", "")), "@g has no expectation"),
        (format!("{right}define void @g() {{ ret void }}"), "@g must end"),
        (format!("; x86-64: ret\n{right}"), "inside a function"),
        (String::new(), "no function"),
    ];
    for (text, complaint) in wrong {
        let verdict = verdict(&text);
        if !verdict.as_ref().is_err_and(|message| message.contains(complaint)) {
            return Err(format!("this should fail with `{complaint}`, but gave {verdict:?}:\n{text}"));
        }
    }
    Ok(())
}
