use super::plan::{Arm, Method, Scope, StudyArgs, Variant};
use super::recovery::Recovery;
use super::replicate::{Questions, Scores, Truth};
use super::simulate::design::Design;
use super::simulate::knobs::Knobs;
use super::simulate::population::Population;
use super::simulate::preset::{Hard, Preset};
use super::simulate::selection::Rule;
use super::tables::{self, Findings};
use crate::transport::threads::Threads;
use clap::Parser;

#[derive(Parser)]
struct CommandLine {
    #[command(flatten)]
    study: StudyArgs,
}

/// The tables and the CSV file.
fn run(arguments: &str, threads: usize) -> (String, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut study = CommandLine::parse_from(["study"].into_iter().chain(arguments.split(' '))).study;
    study.csv = Some(file.path().into());
    let tables = study.run(&Threads::default(), Some(threads), |_| ()).unwrap().unwrap();
    assert_eq!(tables.failures, 0, "{}", tables.markdown);
    (tables.markdown, std::fs::read_to_string(file).unwrap())
}

fn has_row(markdown: &str, start: &[&str]) -> bool {
    markdown
        .lines()
        .any(|line| line.split('|').skip(1).map(str::trim).take(start.len()).eq(start.iter().copied()))
}

#[test]
fn results_follow_from_the_seed_alone() {
    let study = "pairs --rows 90 --features 30 --draws 4 --methods mean-fill";
    let first = run(study, 1);
    assert_eq!(first.1.lines().count(), 5);
    assert_eq!(first, run(study, 3));
    let other = run(&format!("{study} --seed 2"), 1);
    assert!(other.1.lines().skip(1).all(|line| !first.1.contains(line)));
}

#[test]
fn joint_tests_are_tabulated_by_group() {
    let study =
        "extremes --rows 1500 --features 30 --draws 3 --methods intervals-only --test few,party,active";
    let (tables, csv) = run(study, 1);
    let row = |tables: &str, design: &str, rest: &[&str]| {
        has_row(tables, &[&[design, "intervals-only", "3"], rest].concat())
    };
    let design = "extremes, rows 1500, features 30";
    assert!(row(&tables, design, &["few", "3"]) && row(&tables, design, &["party", "7"]), "{tables}");
    assert!(row(&tables, design, &["active", "10", "100.0 ± 0.0"]), "{tables}");
    let draws: Vec<Scores> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert!(
        draws.iter().all(|draw| draw.p_few != draw.p_party && draw.p_near.is_none() && draw.width.is_none())
    );

    let (tables, _) = run(&format!("{study} --signal partial"), 1);
    let is_whole = row(&tables, &format!("{design}, signal partial"), &["party", "10"]);
    assert!(is_whole && !tables.contains("| active"), "{tables}");
}

#[test]
fn refusals_are_counted() {
    let (tables, _) = run("pairs --features 6 --draws 2 --methods complete-case", 1);
    assert!(has_row(&tables, &["pairs, features 6", "complete-case", "0 of 2"]), "{tables}");
    assert!(tables.contains("too few complete labelled rows"), "{tables}");
}

#[test]
fn tables_sum_up_the_draws() {
    let arm = |method, risks: [f64; 2]| {
        let draws = risks.map(|risk| Scores { excess_risk: Some(risk), ..Scores::default() });
        (Arm { method, noise: 0.0, variant: Variant::Perturbed }, draws.to_vec())
    };
    let findings = |design: &str, discom| Findings {
        design: design.into(),
        active: Vec::new(),
        groups: Vec::new(),
        signal_variance: 4.0,
        response_variance: Some(5.0),
        arms: vec![
            arm(Method::Auto, [1.0, 3.0]),
            arm(Method::Discom, discom),
            arm(Method::MeanFill, [8.0; 2]),
        ],
    };
    let tables = tables::markdown(&[findings("a", [4.0; 2]), findings("b", [16.0; 2])], &[]);
    assert!(has_row(&tables, &["a", "auto", "2", "2.00", "1.00", "40.0", "0.750", "0.500"]), "{tables}");
    assert!(has_row(&tables, &["b", "auto", "2", "2.00", "1.00", "40.0", "0.750", "0.250"]), "{tables}");
    assert!(has_row(&tables, &["discom", "2", "4.00", "2.00", "8.00"]), "{tables}");
    assert!(has_row(&tables, &["discom", "8.00"]), "{tables}");
}

#[test]
fn the_worst_feature_is_judged_on_the_draws_in_which_it_has_an_interval() {
    let draw = |missed: &str, unanswered: &str| Scores {
        withheld: Some(0.0),
        missed: missed.into(),
        unanswered: unanswered.into(),
        ..Scores::default()
    };
    let unconverged = Scores { unconverged: Some("far off".into()), ..Scores::default() };
    let draws = vec![draw("x1 x2 x3", ""), draw("x1", "x2"), draw("", "x2"), draw("", "x2"), unconverged];
    let findings = Findings {
        design: "a".into(),
        active: vec!["x1".into(), "x2".into()],
        groups: Vec::new(),
        signal_variance: 1.0,
        response_variance: Some(2.0),
        arms: vec![(Arm { method: Method::Auto, noise: 0.0, variant: Variant::Perturbed }, draws)],
    };
    let tables = tables::markdown(&[findings], &[]);
    assert!(has_row(&tables, &["a", "auto", "4 of 5", "0.0 (x2)", "75.0 (x3)"]), "{tables}");
    assert!(has_row(&tables, &["a", "auto", "1", "far off"]), "{tables}");
}

#[test]
fn least_squares_covers_with_the_width_of_theory() {
    let knobs = Knobs { rows: Some(800), features: Some(6), ..Knobs::default() };
    let truth = Truth::new(Population::new(Design::new(Preset::Hard(Hard::Change), &knobs).unwrap()));
    let arms = [Arm { method: Method::LeastSquares, noise: 0.0, variant: Variant::Perturbed }];
    let draws: Vec<Scores> = (0..200)
        .flat_map(|seed| truth.replicate(seed, &arms, Questions { scope: Some(Scope::Probes), groups: &[] }))
        .collect();
    let mean = |measure: fn(&Scores) -> Option<f64>| draws.iter().filter_map(measure).sum::<f64>() / 200.0;
    let (coverage, width) = (mean(|scores| scores.active), mean(|scores| scores.width));
    let expected = 2.0 * 1.96 * 0.5 / (800.0_f64 * 0.75 * 0.75 * (1.0 - 0.95 * 0.95)).sqrt();
    assert!((0.91..0.99).contains(&coverage) && (width / expected - 1.0).abs() < 0.03, "{coverage}, {width}");
}

#[test]
fn individuals_with_only_a_response_reach_the_fit() {
    let knobs = Knobs { rows: Some(200), features: Some(9), ..Knobs::default() };
    let draw = Population::new(Design::new(Preset::Selected(Rule::TwoPhase), &knobs).unwrap()).draw(1);
    assert!(draw[0].ids.len() < 130);
    let found = crate::api::fit::check(super::replicate::tables(draw).unwrap(), &Default::default()).unwrap();
    assert_eq!(found.labelled, 200);
}

#[test]
fn noise_hides_what_theory_says() {
    let exact = Recovery::measure(0.0, 1).unwrap();
    assert!(exact.continuous > 0.999_999 && exact.binary == 1.0, "{exact:?}");
    let noisy = Recovery::measure(0.5, 1).unwrap();
    assert!((noisy.continuous - 1.0 / 1.25).abs() < 0.01 && noisy.binary <= 0.85, "{noisy:?}");
}

/// The studies of coverage rely on this, to save the time of tuning.
#[test]
fn intervals_do_not_depend_on_the_tuned_fit() {
    let design = Design::new(Preset::Pairs, &Knobs { features: Some(60), ..Knobs::default() }).unwrap();
    let arms = [Method::Auto, Method::IntervalsOnly].map(|method| Arm {
        method,
        noise: 0.0,
        variant: Variant::Perturbed,
    });
    let scores = Truth::new(Population::new(design)).replicate(
        1,
        &arms,
        Questions { scope: Some(Scope::All), groups: &[] },
    );
    assert!(scores[0].width.is_some() && scores[0].power > Some(0.5), "{scores:?}");
    assert_eq!(Scores { excess_risk: None, ..scores[0].clone() }, scores[1]);
}
