//! A small model of the held-out scores: the parties' parts of the fit, and their own lassos.

use crate::assessment::predictions::{FITTED, OWN};
use crate::model::completion::Completer;
use crate::model::em::{self, Purpose, Sums};
use crate::model::fitter::Fitter;
use crate::model::joint::{Dimensions, Size};
use crate::model::scores::{MAX_SCORES, Score, ScoreValues, selection_slots};
use crate::model::small::{self, Effort};
use crate::numeric::anderson::Anderson;
use crate::numeric::arena::{Arena, piece, total};
use crate::numeric::dense::{pairs, triangle};
use crate::numeric::scalar::each;
use crate::types::assessment::PartyScore;
use crate::types::error::Error;
use crate::types::options::Family;
use crate::wire::link::Link;

const EFFORT: Effort = Effort { step: 0.3, iterations: 20 };

pub struct Moments<'a> {
    pub scores: heapless::Vec<PartyScore, MAX_SCORES>,
    pub covariance: &'a [f64],
    /// Of a numeric response, and otherwise the variance of the intercept.
    pub unexplained: f64,
}

pub const fn workspace(parties: usize, family: Family) -> usize {
    let most = small::largest(parties, family);
    let sums = piece::<f64>(Sums::len(family, most));
    total(&[piece::<f64>(triangle(most.scores)), Anderson::workspace(most.len()), sums])
}

/// Fits the model to the predictors in the slots [`FITTED`] and [`OWN`].
pub async fn estimate<'a, L: Link>(
    Fitter { batch, models, .. }: &mut Fitter<'_, L>,
    arena: &mut Arena<'a>,
) -> Result<Moments<'a>, Error> {
    let (data, family, joint) = (batch.data, batch.data.options.family, &mut models.pooled);
    let [fitted, own] = [FITTED, OWN].map(|slot| models.predictors.sizes(slot));
    let varying =
        |sizes: &[Size]| each(data.layout.fitting).filter(|&party| sizes[party].square > 0.0).collect();
    let [with_fitted, mut with_own]: [heapless::Vec<usize, MAX_SCORES>; 2] = [fitted, own].map(varying);
    // Own scores take the places of selection scores, of which there are too few for dozens of parties.
    with_own.sort_unstable_by(|&a, &b| own[b].square.total_cmp(&own[a].square).then(a.cmp(&b)));
    with_own.truncate(selection_slots(fitted.len()));
    with_own.sort_unstable();
    let scores = (with_fitted.iter().map(|&party| (Score::Predictor { party: party as u8 }, fitted[party])))
        .chain(
            with_own
                .iter()
                .map(|&party| (Score::Selection { slot: party as u8, party: party as u8 }, own[party])),
        );
    joint.clear(data);
    joint.adopt(scores.clone(), models.room);

    let values = models.predictors.values(FITTED);
    let values = ScoreValues { selection: models.predictors.values(OWN).predictors, ..values };
    let dimensions @ Dimensions { scores: count, .. } = joint.dimensions();
    let mut history = Anderson::new(dimensions.len(), arena);
    let sums = arena.take::<f64>(Sums::len(family, dimensions));
    for _ in 0..EFFORT.iterations {
        sums.fill(0.0);
        let mut completer = Completer::new(data, joint, values, models.room);
        em::expect(
            &mut completer,
            |_| true,
            Purpose::Fit,
            models.table,
            &mut Sums::view(sums, family, dimensions),
        );
        batch.channel.sum(sums).await?;
        if joint.maximize(data, &Sums::view(sums, family, dimensions), &mut history, models.room)
            <= EFFORT.step
        {
            break;
        }
    }

    let (parameters, covariance) = (joint.parameters(), arena.take::<f64>(triangle(count)));
    for ((entry, found), (a, b)) in covariance.iter_mut().zip(parameters.covariance).zip(pairs(count)) {
        *entry = found * joint.unit(a) * joint.unit(b);
    }
    let scores = scores.enumerate().map(|(place, (score, _))| PartyScore {
        party: score.party(),
        is_own: place >= with_fitted.len(),
        mean: parameters.means[place] * joint.unit(place),
        slope: parameters.slopes[place] / joint.unit(place),
    });
    let information = joint.mean_curvature() * Sums::view(sums, family, dimensions).rows.count;
    let unexplained = if family == Family::Gaussian { joint.dispersion() } else { 1.0 / information };
    Ok(Moments { scores: scores.collect(), covariance, unexplained })
}
