//! `cargo xtask hunt`

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, ensure};
use hunt::{Family, Finding, Hunt, Shape, Stage, Target};

/// How many seeds a thread takes at a time.
const ROUND: u64 = 100;
/// How many of the seeds with one symptom the summary names.
const SEEDS_SHOWN: usize = 8;
/// With this many programs of a family, each of its transformations must fire.
const ENOUGH_TO_REACH_ALL: u64 = 500;

/// What `--stages all` stands for. A pass that has little to work on in fresh code gets the help of those before it.
const ALL_STAGES: &str = "combine,sroa,simplifycfg,gvn,memcpyopt,dse,sroa+jump-threading,sroa+loop-rotate+licm,\
                          sroa+loop-unroll+indvars+sink,sroa+loop-rotate+loop-unswitch+loop-idiom+loop-deletion,\
                          sroa+loop-rotate+loop-vectorize,sroa+loop-unroll-partial+loop-reduce,\
                          sroa+merge-accesses+slp-vectorizer,split-aggregates+merge-arms+merge-cold-blocks,\
                          ipsccp+mergefunc+tail-recursion+div-rem-pairs,function-attrs+tailcallelim,inline,opt,O0,O2,\
                          coroutine-O0,coroutine-O2,pieces-O2";

#[derive(clap::Args)]
pub struct Options {
    /// The first seed
    #[arg(default_value_t = 0)]
    first: u64,
    /// How many programs of each family
    #[arg(default_value_t = 1000)]
    count: u64,
    /// Which generators write the programs [default: all that the target has]
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = Family::ALL.map(Family::name))]
    family: Vec<String>,
    /// `O0`, `O2`, `Os` and `Oz` run natively, also after `coroutine-` or `pieces-`. `opt` is the whole optimiser, and
    /// anything else passes joined by `+`; these are interpreted. `all` is the usual stages and each main pass
    #[arg(long, default_value = "combine,opt,O0,O2")]
    stages: String,
    /// AArch64 and macOS run under qemu on another host, MinGW and MSVC under wine, and nothing runs natively on the big-endian one
    #[arg(long, default_value = "x86_64", value_parser = ["x86_64", "i686", "aarch64", "mingw", "msvc", "macos", "big-endian"])]
    target: String,
    /// The command to test
    #[arg(long, default_value = "target/release/coldcast")]
    coldcast: PathBuf,
    /// Where the shrunk programs go
    #[arg(long, default_value = "target/hunt")]
    out: PathBuf,
    /// How many programs to shrink and save for each stage and symptom
    #[arg(long, default_value_t = 2)]
    keep: usize,
    /// How many threads [default: one for each processor]
    #[arg(short, long)]
    jobs: Option<NonZero<usize>>,
    /// More arguments for `coldcast compile`, such as `--cpu=x86-64-v3`
    #[arg(last = true)]
    compile: Vec<String>,
}

/// The hunt through one family, which its threads share.
struct Campaign<'a> {
    options: &'a Options,
    hunt: Hunt<'a>,
    family: Family,
    stage_names: &'a [&'a str],
    /// How many seeds have been handed out.
    taken: AtomicU64,
    /// The seeds that fail, by stage and symptom.
    failures: Mutex<BTreeMap<(&'a str, String), Vec<u64>>>,
    /// How often each of the family's transformations has fired.
    fired: Mutex<Vec<u64>>,
}

/// The shape and the level of a stage that runs natively.
fn native_stage(name: &str) -> Option<(Shape, &str)> {
    let (shape, level) = match name.split_once('-') {
        Some(("coroutine", level)) => (Shape::Coroutine, level),
        Some(("pieces", level)) => (Shape::Pieces, level),
        _ => (Shape::Whole, name),
    };
    matches!(level, "O0" | "O2" | "Os" | "Oz").then_some((shape, level))
}

pub fn run(options: &Options) -> anyhow::Result<()> {
    ensure!(
        options.coldcast.is_file(),
        "there is no {}: build it, or name it with --coldcast",
        options.coldcast.display()
    );
    let target = match &*options.target {
        "i686" => Target::I686,
        "aarch64" => Target::Aarch64,
        "mingw" => Target::Mingw,
        "msvc" => Target::Msvc,
        "macos" => Target::Macos,
        "big-endian" => Target::BigEndian,
        _ => Target::X86_64,
    };
    let list = if options.stages == "all" { ALL_STAGES } else { &options.stages };
    let stage_names: Vec<_> =
        list.split(',').filter(|name| target != Target::BigEndian || native_stage(name).is_none()).collect();
    let arguments = |&name: &&str| match name {
        _ if let Some((_, level)) = native_stage(name) => [vec![format!("-{level}")], options.compile.clone()].concat(),
        "opt" => vec!["-O2".to_owned()],
        _ => vec![format!("--passes={}", name.replace('+', ","))],
    };
    let arguments: Vec<_> = stage_names.iter().map(arguments).collect();
    let arguments: Vec<Vec<_>> = arguments.iter().map(|list| list.iter().map(String::as_str).collect()).collect();
    let mut stages = Vec::new();
    for (name, arguments) in stage_names.iter().zip(&arguments) {
        stages.push(match native_stage(name) {
            Some((shape, _)) => Stage::Run(shape, arguments),
            None => Stage::Optimize(arguments),
        });
    }

    let (mut findings, mut unreached) = (0, Vec::new());
    let is_wanted =
        |family: &Family| options.family.is_empty() || options.family.iter().any(|name| name == family.name());
    let families = Vec::from_iter(Family::of(target).iter().copied().filter(is_wanted));
    ensure!(families.len() >= options.family.len(), "only msvc has funclets");
    for family in families {
        let hunt = Hunt::new(&options.coldcast, target, family, &stages);
        let (taken, failures) = Default::default();
        let fired = Mutex::new(vec![0; family.transformations().len()]);
        let campaign = Campaign { options, hunt, family, stage_names: &stage_names, taken, failures, fired };
        findings += campaign.run()?;
        unreached.extend(campaign.report_transformations());
    }
    ensure!(findings == 0, "there are {findings} findings");
    // The others have no use for some: the big-endian target has no vectors, and i686 no index narrower than a pointer.
    if target == Target::X86_64 && options.count >= ENOUGH_TO_REACH_ALL {
        ensure!(unreached.is_empty(), "never fired: {}", unreached.join(", "));
    }
    Ok(())
}

impl Campaign<'_> {
    /// Prints a summary, and gives the number of findings.
    fn run(&self) -> anyhow::Result<usize> {
        let jobs = self.options.jobs.map_or_else(std::thread::available_parallelism, Ok)?;
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..jobs.get()).map(|_| scope.spawn(|| self.work())).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a hunt does not panic"))
        })?;
        let mut total = 0;
        for ((stage, symptom), seeds) in self.failures.lock().expect("a hunt does not panic").iter_mut() {
            seeds.sort_unstable();
            let shown = &seeds[..seeds.len().min(SEEDS_SHOWN)];
            println!("{:5} {} at {stage}: {symptom}, first with seeds {shown:?}", seeds.len(), self.family.name());
            total += seeds.len();
        }
        println!("{} programs of {}: {total} findings", self.options.count, self.family.name());
        Ok(total)
    }

    /// Prints how often each transformation fired, and names those that never did.
    fn report_transformations(&self) -> Vec<String> {
        let fired = self.fired.lock().expect("a hunt does not panic");
        let mut unreached = Vec::new();
        for (transformation, &count) in self.family.transformations().iter().zip(fired.iter()) {
            println!("{count:7} {}", transformation.label);
            if count == 0 {
                unreached.push(format!("{} in {}", transformation.label, self.family.name()));
            }
        }
        unreached
    }

    fn work(&self) -> anyhow::Result<()> {
        let Options { first, count, .. } = *self.options;
        loop {
            let start = self.taken.fetch_add(ROUND, Ordering::Relaxed);
            if start >= count {
                return Ok(());
            }
            let end = count.min(start + ROUND);
            let seeds = first.saturating_add(start)..first.saturating_add(end);
            for finding in self.hunt.search(seeds.clone()) {
                self.record(finding)?;
            }
            let counts = self.hunt.count_transformations(seeds);
            for (total, count) in self.fired.lock().expect("a hunt does not panic").iter_mut().zip(counts) {
                *total += count;
            }
            eprintln!("{end} of {count} programs of {}", self.family.name());
        }
    }

    fn record(&self, mut finding: Finding) -> anyhow::Result<()> {
        let stage = finding.stage.map_or("generator", |index| self.stage_names[index]);
        let mut failures = self.failures.lock().expect("a hunt does not panic");
        let seeds = failures.entry((stage, finding.symptom().to_owned())).or_default();
        seeds.push(finding.seed);
        if seeds.len() > self.options.keep {
            return Ok(());
        }
        drop(failures);

        self.hunt.shrink(&mut finding);
        let path = self.options.out.join(format!("{}-{}-{stage}.ll", self.family.name(), finding.seed));
        let complaint = finding.complaint.lines().next().unwrap_or_default();
        std::fs::create_dir_all(&self.options.out)
            .and_then(|()| std::fs::write(&path, format!("; {stage}: {complaint}\n{}", self.hunt.text(&finding))))
            .with_context(|| format!("cannot write {}", path.display()))?;
        println!("{}: {}", path.display(), finding.complaint.trim_end());
        Ok(())
    }
}
