//! The report in a real browser: `cargo test --test browser -- --ignored`, with `chromium` on PATH.

#![cfg(unix)]

mod chromium;
#[path = "../fits.rs"]
mod fits;

use alb::NoInterval;
use chromium::Browser;
use fits::{HOSTILE, example, hostile, report, widened, with_intervals};
use serde_json::json;

const FEATURE: usize = 2;
const ESTIMATE: usize = 5;
const P_VALUE: usize = 9;

fn column(browser: &mut Browser, number: usize) -> Vec<String> {
    browser.texts(&format!("#table td:nth-child({number})"))
}

fn sort_by(browser: &mut Browser, number: usize) {
    browser.click(&format!("#table th:nth-child({number}) button"));
}

fn status(browser: &mut Browser) -> String {
    browser.texts("#status").concat()
}

/// Asserts that the page is no wider than the window, and that no picture's text is cut off or overprinted.
#[track_caller]
fn assert_well_set(browser: &mut Browser) {
    assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true);
    let faults = browser.eval(
        "[...document.querySelectorAll('svg')].flatMap(svg => {
            const frame = svg.getBoundingClientRect();
            const texts = [...svg.querySelectorAll('text')].map(text => [text.textContent, text.getBoundingClientRect()]);
            const meet = (a, b) => a.left < b.right && b.left < a.right && a.top + 4 < b.bottom && b.top + 4 < a.bottom;
            const outside = box => box.left < frame.left - 4 || box.right > frame.right + 4;
            return texts.filter(([, a]) => outside(a) || texts.some(([, b]) => a != b && meet(a, b))).map(([text]) => text);
        })",
    );
    assert_eq!(faults, json!([]));
}

#[test]
#[ignore = "needs chromium on PATH"]
fn the_table_sorts_searches_and_turns_pages() {
    let mut fitted = example(&with_intervals());
    fitted.results.parties[0].features[0].inference = Some(Err(NoInterval::FewCases));
    let refused = fitted.results.parties[0].features[0].feature.clone();
    let mut expected = fitted.results.strongest();
    let browser = &mut Browser::open(&report(&fitted, "cognition"));
    assert_well_set(browser);
    let untouched = browser.texts("#table td");
    let first_status = status(browser);
    assert_eq!(column(browser, FEATURE)[0], expected[0].1.feature);

    expected.sort_by(|a, b| a.1.interval().unwrap().estimate.total_cmp(&b.1.interval().unwrap().estimate));
    let rising: Vec<_> = expected.iter().map(|row| row.1.label()).collect();
    sort_by(browser, ESTIMATE);
    assert_eq!(column(browser, FEATURE)[..5], rising[..5]);
    browser.click("#next");
    assert_eq!(status(browser), "Rows 26 to 39 of 39, by Estimate, rising.");
    assert_eq!(column(browser, FEATURE)[12..], [&*rising[37], &refused]);
    browser.click("#next");
    browser.click("#previous");
    assert_eq!(column(browser, FEATURE)[0], rising[0]);
    sort_by(browser, ESTIMATE);
    assert_eq!(column(browser, FEATURE)[0], rising[37]);
    sort_by(browser, ESTIMATE);
    assert_eq!((browser.texts("#table td"), status(browser)), (untouched, first_status));

    sort_by(browser, P_VALUE);
    let p_values = column(browser, P_VALUE).into_iter().map(|cell| cell.parse().unwrap_or(0.0));
    assert!(p_values.is_sorted());

    sort_by(browser, FEATURE);
    browser.search("CSF tau");
    let found = column(browser, FEATURE);
    let mut taus: Vec<_> = fitted.results.parties[0].features.iter().map(|row| row.feature.clone()).collect();
    taus.retain(|name| name.contains("tau"));
    taus.sort();
    assert!(found.len() > 1 && found == taus, "{found:?}");
    browser.search("no interval");
    assert_eq!(column(browser, FEATURE), [refused]);
    assert_eq!(browser.texts("#table .reason"), ["no interval: too few cases differ from the rest"]);
    browser.search(".*");
    assert_eq!((status(browser), column(browser, FEATURE).len()), ("No feature matches “.*”.".into(), 0));
    browser.assert_quiet();
}

#[test]
#[ignore = "needs chromium on PATH"]
fn hostile_names_stay_text() {
    let browser = &mut Browser::open(&report(&hostile(), HOSTILE[4]));
    assert_eq!(browser.eval("document.title"), format!("{}: ALB report", HOSTILE[4]));
    assert!(browser.texts("svg text").iter().any(|text| text == HOSTILE[3]));
    let (as_written, notes) = (column(browser, FEATURE), browser.texts("#notes li"));
    for name in &HOSTILE[..7] {
        assert!(
            as_written.iter().any(|cell| cell.starts_with(name)) && notes.iter().any(|note| note == name),
            "{name}"
        );
        browser.search(name);
        assert!(column(browser, FEATURE).iter().any(|cell| cell.starts_with(name)), "{name}");
        assert!(status(browser).contains(name));
    }
    assert_eq!(browser.texts("img, #injected, script").len(), 2);
    assert_eq!(browser.texts("main > section").len(), 10);
    assert_well_set(browser);
    browser.assert_quiet();
}

#[test]
#[ignore = "needs chromium on PATH"]
fn a_wide_fit_shows_one_page_of_rows_at_a_time() {
    let browser = &mut Browser::open(&report(&widened(&with_intervals()), "y"));
    assert_well_set(browser);
    sort_by(browser, FEATURE);
    assert_eq!(column(browser, FEATURE)[9..11], ["gene9", "gene10"]);
    sort_by(browser, FEATURE);
    assert_eq!(status(browser), "Rows 1 to 25 of 100,032, by Feature, falling.");
    assert_eq!(column(browser, FEATURE)[0], "gene100031");
    assert!(browser.eval("document.querySelectorAll('*').length").as_u64().unwrap() < 10_000);
    browser.search("gene99999");
    assert_eq!(column(browser, 1), ["site63"]);
    browser.assert_quiet();
}

#[test]
#[ignore = "needs chromium on PATH"]
fn the_page_fits_paper_and_a_phone() {
    let browser = &mut Browser::open(&report(&example(&with_intervals()), "cognition"));
    let window = |width: u32| json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
    browser.call("Emulation.setDeviceMetricsOverride", window(390));
    assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true);

    // A4, less the margins.
    browser.call("Emulation.setDeviceMetricsOverride", window(680));
    browser.call("Emulation.setEmulatedMedia", json!({"media": "print"}));
    assert_well_set(browser);
    assert_eq!(browser.eval("document.getElementById('search').checkVisibility()"), false);
}
