//! Scores predictions over the rows of all parties, each of which adds the rows that it counts.

use crate::assessment::predictions::{Prediction, counted};
use crate::assessment::ranking::{Bins, Ranking};
use crate::assessment::squares::Squares;
use crate::data::layout::Totals;
use crate::data::prepared::PreparedData;
use crate::types::assessment::Performance;
use crate::types::error::Error;
use crate::types::options::Family;
use crate::types::outcome::Estimate;
use crate::wire::channel::Channel;
use crate::wire::link::Link;

/// Scores the rows that have at least the blocks `needed`, and shows `visit` each one's influence on the figure, with
/// its weight. The standard errors are those of sampling the rows. `room` is for a [`Ranking`].
pub async fn measure<L: Link>(
    channel: &mut Channel<'_, L>,
    data: &PreparedData<'_>,
    (predictions, needed): (&[Prediction], u64),
    room: &mut [f64],
    mut visit: impl FnMut(usize, f64, f64),
) -> Result<Performance, Error> {
    let rows = counted(data, needed).map(|(row, weight)| (row, weight, predictions[row].value));
    let mut variances = [0.0; 2];
    if data.options.family == Family::Gaussian {
        let mut squares = [Squares::default()];
        rows.clone().for_each(|(row, weight, at)| squares[0].add(weight, data.layout.response[row], at));
        channel.sum(&mut squares).await?;
        for (row, weight, at) in rows {
            let influences = squares[0].influences(data.layout.response[row], at);
            variances
                .iter_mut()
                .zip(influences)
                .for_each(|(sum, influence)| *sum += weight * influence * influence);
            visit(row, weight, influences[0]);
        }
        channel.sum(&mut variances).await?;
        return Ok(squares[0].performance(variances));
    }

    let totals = totals(channel, rows.clone()).await?;
    let mut ranking = Ranking::count(data, Bins::new(&totals), rows.clone(), room);
    channel.sum(ranking.counts).await?;
    ranking.conclude();
    for (row, weight, at) in rows {
        let influence = ranking.influence(row, at);
        variances[0] += weight * influence * influence;
        visit(row, weight, influence);
    }
    channel.sum(&mut variances[..1]).await?;
    let figure = Estimate { value: ranking.concordance, std_error: libm::sqrt(variances[0]) };
    Ok(Performance { rows: libm::round(totals.count) as u64, figure, rmse: None })
}

/// The totals of all parties' values, each given after its row and its weight.
pub async fn totals<L: Link>(
    channel: &mut Channel<'_, L>,
    rows: impl Iterator<Item = (usize, f64, f64)>,
) -> Result<Totals, Error> {
    let mut totals = [Totals::default()];
    rows.for_each(|(_, weight, value)| totals[0].add_weighted(weight, value));
    channel.sum(&mut totals).await.map(|()| totals[0])
}
