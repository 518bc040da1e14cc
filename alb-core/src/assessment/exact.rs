//! Scores predictions whose responses are all in one place.

use crate::assessment::squares::Squares;
use crate::numeric::sort;
use crate::types::assessment::Performance;
use crate::types::options::Family;
use crate::types::outcome::Estimate;

/// How well `predictions` agree with `responses`, which are as in [`Records`](crate::Records) and none of them NaN.
///
/// `order` has two entries for each, and `room` three, with any contents. There is no result where the responses leave
/// nothing to predict: if all are equal, or no event was outlasted.
pub fn performance(
    family: Family,
    predictions: &[f64],
    responses: &[f64],
    order: &mut [u32],
    room: &mut [f64],
) -> Option<Performance> {
    let (rows, first) = (predictions.len(), *responses.first()?);
    let (order, room) = (order.get_mut(..2 * rows)?, room.get_mut(..3 * rows)?);
    let found = if family == Family::Gaussian {
        let pairs = responses.iter().zip(predictions).map(|(response, at)| (response - first, at - first));
        let (mut squares, mut variances) = (Squares::default(), [0.0; 2]);
        pairs.clone().for_each(|(response, at)| squares.add(1.0, response, at));
        for influences in pairs.map(|(response, at)| squares.influences(response, at)) {
            variances.iter_mut().zip(influences).for_each(|(sum, influence)| *sum += influence * influence);
        }
        squares.performance(variances)
    } else {
        let responses = responses.get(..rows)?;
        // Those with one key are tied, and an event comes before a censoring at the same time.
        let key = |row: usize| match family {
            Family::Cox => [responses[row].abs().to_bits(), responses[row].is_sign_negative().into()],
            _ => [0, (responses[row] == 0.0).into()],
        };
        Performance { rows: rows as u64, figure: concordance(predictions, &key, order, room), rmse: None }
    };
    (found.figure.value + found.figure.std_error).is_finite().then_some(found)
}

/// Over the pairs of an event, whose key ends in 0, and a row with a larger key.
fn concordance(
    predictions: &[f64],
    key: &dyn Fn(usize) -> [u64; 2],
    order: &mut [u32],
    room: &mut [f64],
) -> Estimate {
    let (by_time, ranks) = order.split_at_mut(predictions.len());
    by_time.iter_mut().zip(0..).for_each(|(slot, row)| *slot = row);
    let at = |row: &u32| predictions[*row as usize];
    by_time.sort_unstable_by(|a, b| at(a).total_cmp(&at(b)));
    for (rank, tied) in (0..).zip(by_time.chunk_by(|a, b| at(a) == at(b))) {
        tied.iter().for_each(|&row| ranks[row as usize] = rank);
    }
    sort::by_key(by_time, key, room);

    // Each row's concordant pairs and all its pairs: with the events before it, and as an event with those after it.
    room.fill(0.0);
    let (seen, tallies) = room.split_at_mut(predictions.len());
    let (mut seen, tallies) = (Counts(seen), tallies.as_chunks_mut::<2>().0);
    let groups = || by_time.chunk_by(|&a, &b| key(a as usize) == key(b as usize));
    let are_events = |group: &[u32]| key(group[0] as usize)[1] == 0;
    for group in groups() {
        for row in group.iter().map(|&row| row as usize) {
            tallies[row] = [seen.all() - seen.middle(ranks[row]), seen.all()];
        }
        group.iter().filter(|_| are_events(group)).for_each(|&row| seen.add(ranks[row as usize]));
    }
    seen.0.fill(0.0);
    for group in groups().rev() {
        for row in group.iter().filter(|_| are_events(group)).map(|&row| row as usize) {
            tallies[row] = [tallies[row][0] + seen.middle(ranks[row]), tallies[row][1] + seen.all()];
        }
        group.iter().for_each(|&row| seen.add(ranks[row as usize]));
    }

    let [concordant, pairs] = [0, 1].map(|place| tallies.iter().map(|tally| tally[place]).sum::<f64>() / 2.0);
    let value = concordant / pairs;
    let influences = tallies.iter().map(|[concordant, own]| (concordant - value * own) / pairs);
    Estimate { value, std_error: libm::sqrt(influences.map(|influence| influence * influence).sum()) }
}

/// Counts by rank, as a Fenwick tree.
struct Counts<'a>(&'a mut [f64]);

impl Counts<'_> {
    fn add(&mut self, rank: u32) {
        let mut place = rank as usize;
        while let Some(count) = self.0.get_mut(place) {
            *count += 1.0;
            place |= place + 1;
        }
    }

    fn below(&self, mut end: usize) -> f64 {
        let mut sum = 0.0;
        while end > 0 {
            sum += self.0[end - 1];
            end &= end - 1;
        }
        sum
    }

    fn all(&self) -> f64 {
        self.below(self.0.len())
    }

    /// Those below a rank, and half of those at it.
    fn middle(&self, rank: u32) -> f64 {
        (self.below(rank as usize) + self.below(rank as usize + 1)) / 2.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numeric::scalar::hash;

    const ROWS: usize = 60;

    fn score(family: Family, predictions: &[f64], responses: &[f64]) -> Option<Performance> {
        performance(family, predictions, responses, &mut [0; 2 * ROWS], &mut [0.0; 3 * ROWS])
    }

    #[test]
    fn the_concordance_is_that_of_all_pairs_with_ties_in_both_times_and_predictions() {
        let draw = |seed, values: u64| core::array::from_fn(|row| (hash(seed, row as u64) % values) as f64);
        let [times, events, noise]: [[f64; ROWS]; 3] = [draw(1, 9), draw(2, 2), draw(3, 7)];
        let predictions: [f64; ROWS] = core::array::from_fn(|row| noise[row] - times[row] + events[row]);
        let signed: [f64; ROWS] =
            core::array::from_fn(|row| Family::survival(times[row], events[row] == 1.0));
        for (family, responses, times) in
            [(Family::Cox, signed, times), (Family::Binomial, events, [0.0; ROWS])]
        {
            let outlasts =
                |a: usize, b: usize| times[b] > times[a] || times[b] == times[a] && events[b] == 0.0;
            let all = (0..ROWS).flat_map(|a| (0..ROWS).map(move |b| (a, b)));
            let pairs = all.filter(|&(a, b)| events[a] == 1.0 && outlasts(a, b));
            let right = pairs.clone().map(|(a, b)| 0.5 + (predictions[a] - predictions[b]).clamp(-0.5, 0.5));
            let found = score(family, &predictions, &responses).unwrap().figure;
            assert!((found.value - right.sum::<f64>() / pairs.count() as f64).abs() < 1e-12, "{family:?}");
            assert!((0.02..0.1).contains(&found.std_error), "{found:?}");
        }
    }

    #[test]
    fn a_number_gets_r_squared_unless_all_responses_are_equal() {
        let found =
            score(Family::Gaussian, &[1e9, 1e9 + 3.0, 1e9 + 3.0], &[1e9, 1e9 + 2.0, 1e9 + 4.0]).unwrap();
        assert_eq!((found.figure.value, found.rmse.unwrap().value), (0.75, libm::sqrt(2.0 / 3.0)));
        for family in [Family::Gaussian, Family::Binomial, Family::Cox] {
            assert_eq!(score(family, &[0.2, 0.4], &[1.0, 1.0]), None);
        }
    }
}
