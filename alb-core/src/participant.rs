//! The protocol from start to end.

#[cfg(feature = "assessment")]
use crate::assessment::assess::Assessor;
use crate::data::layout::{RowSet, Totals};
use crate::data::prepared::PreparedData;
use crate::estimators::choice::{Choice, ordinary_lasso};
use crate::estimators::held_out::Keeper;
use crate::estimators::{auto, refit};
use crate::inference::pilot::{self, Folds};
use crate::inference::{eligibility, intervals, refill};
use crate::model::fitter::Fitters;
use crate::model::selection::{self, Selection};
use crate::numeric::arena::Arena;
use crate::numeric::scalar::each;
use crate::setup::prepare::{Setup, set_up};
use crate::setup::stages::Stages;
use crate::setup::{handshake, memory};
use crate::types::bounds::{MAX_BATCH, MAX_CHANNELS, MAX_COMPONENTS, MAX_NOISE, MAX_SIZE};
use crate::types::error::Error;
use crate::types::observer::Event;
use crate::types::options::{Endpoint, Estimator, Family, IntervalMethod, Limits, Options};
use crate::types::outcome::{Feature, Outcome, SampleCounts};
use crate::types::records::{EmptyCell, Privacy, Records, Targets};
use crate::types::shape::Shape;
use crate::wire::channel::Channel;
use crate::wire::link::Link;

/// The fewest rows for a fit in which nothing is tuned, and for one in which something is.
const ROWS_TO_FIT: u64 = 3;
const ROWS_TO_TUNE: u64 = 10;

/// A feature without a penalty takes a degree of freedom in every fold.
const ROWS_PER_ADJUSTED: f64 = 3.0;

/// Exact within-party moments of fewer rows than this would say too much about each.
const ROWS_TO_HIDE_IN: u64 = 20;

/// One party, ready to take part in a fit.
pub struct Participant<'a> {
    /// Its place among the parties.
    pub seat: Endpoint,
    /// The settings, which all parties must share.
    pub options: Options,
    /// How much work it can keep in hand.
    pub limits: Limits,
    /// Its data.
    pub records: Records<'a>,
    /// Receives the results. Its length is the number of features.
    pub features: &'a mut [Feature],
    /// At least [`Shape::workspace_len`] numbers, with any contents. Only the parts that are used get touched.
    pub workspace: &'a mut [f64],
}

/// A participant whose caller knows more than its records say: see [`Participant::with_holders`] and
/// [`Participant::with_empty_cells`].
pub struct Informed<'a> {
    participant: Participant<'a>,
    extras: Extras<'a>,
}

#[derive(Default)]
struct Extras<'a> {
    holders: Option<&'a [u64]>,
    empty: &'a mut [EmptyCell],
    exact_events: bool,
    adjusted: &'a [usize],
    groups: &'a [&'a [usize]],
    #[cfg(feature = "joint-tests")]
    test_room: &'a mut [f64],
    /// Empty unless the fit is to be assessed.
    assessment_room: &'a mut [f64],
}

impl<'a> Informed<'a> {
    /// As [`Participant::with_holders`].
    pub fn with_holders(mut self, holders: &'a [u64]) -> Self {
        self.extras.holders = Some(holders);
        self
    }

    /// Says whether a party with noise may send its events and times. No noise hides those, so they leave exact, and
    /// without this consent such a party is refused before it sends anything.
    pub fn with_exact_events(mut self, allowed: bool) -> Self {
        self.extras.exact_events = allowed;
        self
    }

    /// Keeps these features of this party in every fit, without a penalty.
    pub fn with_adjusted(mut self, features: &'a [usize]) -> Self {
        self.extras.adjusted = features;
        self
    }

    /// Asks for a test of each of some groups of features, whose result comes as [`Event::Tested`].
    ///
    /// Each party lists its own members of every group, which may be none. `room` has at least
    /// [`Shape::test_room_len`] numbers, with any contents.
    #[cfg(feature = "joint-tests")]
    pub fn with_groups(mut self, groups: &'a [&'a [usize]], room: &'a mut [f64]) -> Self {
        (self.extras.groups, self.extras.test_room) = (groups, room);
        self
    }

    /// Offers to assess the fit on held-out rows. If all fitting parties do, and something is tuned, the result comes as
    /// [`Event::Assessed`]. It changes no bit of the other results.
    ///
    /// `room` has at least [`Shape::assessment_room_len`] numbers, with any contents.
    #[cfg(feature = "assessment")]
    pub fn with_assessment(mut self, room: &'a mut [f64]) -> Self {
        self.extras.assessment_room = room;
        self
    }

    /// As [`Participant::fit_small`].
    pub fn fit_small<const FOLDS: usize>(
        self,
        link: &'a impl Link,
        observer: &'a dyn Fn(Event),
    ) -> impl Future<Output = Result<Outcome, Error>> {
        const { assert!(FOLDS >= MAX_COMPONENTS, "a batch must have room for the fits that are averaged") };
        self.participant.run::<_, 1, FOLDS>(self.extras, link, observer)
    }

    /// As [`Participant::fit`].
    pub fn fit<const CHANNELS: usize>(
        self,
        link: &'a impl Link,
        observer: &'a dyn Fn(Event),
    ) -> impl Future<Output = Result<Outcome, Error>> {
        self.participant.run::<_, CHANNELS, MAX_BATCH>(self.extras, link, observer)
    }

    /// As [`Participant::check`].
    pub fn check(
        self,
        link: &'a impl Link,
        observer: &'a dyn Fn(Event),
    ) -> impl Future<Output = Result<Outcome, Error>> {
        self.participant.run_check(self.extras, link, observer)
    }
}

/// What a stage of a fit does.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Fit,
    Refill,
    Pilot,
    Intervals,
    Tests,
}

/// A party that has passed every check before the fit.
struct Ready<'a, L> {
    setup: Setup<'a>,
    with_intervals: bool,
    limits: Limits,
    channel: Channel<'a, L>,
    arena: Arena<'a>,
    features: &'a mut [Feature],
}

impl<'a> Participant<'a> {
    /// Takes part in a fit, with at most `CHANNELS` batches in flight.
    ///
    /// An error at one party does not reach the others through the link: the caller must stop them.
    pub fn fit<const CHANNELS: usize>(
        self,
        link: &'a impl Link,
        observer: &'a dyn Fn(Event),
    ) -> impl Future<Output = Result<Outcome, Error>> {
        self.run::<_, CHANNELS, MAX_BATCH>(Extras::default(), link, observer)
    }

    /// The same with a smaller future, for a microcontroller. It has one channel, and takes at most `FOLDS` folds,
    /// and as many problems in a batch.
    pub fn fit_small<const FOLDS: usize>(
        self,
        link: &'a impl Link,
        observer: &'a dyn Fn(Event),
    ) -> impl Future<Output = Result<Outcome, Error>> {
        self.with_exact_events(false).fit_small::<FOLDS>(link, observer)
    }

    /// Goes as far as a fit does before it fits: aligns the individuals, shares the responses, and refuses what
    /// a fit would refuse at that point.
    pub fn check(
        self,
        link: &'a impl Link,
        observer: &'a dyn Fn(Event),
    ) -> impl Future<Output = Result<Outcome, Error>> {
        self.run_check(Extras::default(), link, observer)
    }

    /// Lends the fit who holds each row, so that no ID's digest leaves this party. The digests then only order the
    /// rows and deal the folds, and the results are the same.
    ///
    /// `holders` has one entry for each of [`Records::ids`], in which bit k is set if party k holds that individual.
    /// This party's own bit must be set. Either all parties lend their holders, or none.
    pub fn with_holders(self, holders: &'a [u64]) -> Informed<'a> {
        self.with_empty_cells(&mut []).with_holders(holders)
    }

    /// Tells the fit which cells were empty before they were filled, in the order of their features. Intervals then
    /// allow for what other parties' features say of those cells. The fit overwrites the list.
    pub fn with_empty_cells(self, empty: &'a mut [EmptyCell]) -> Informed<'a> {
        Informed { participant: self, extras: Extras { empty, ..Extras::default() } }
    }

    /// As [`Informed::with_exact_events`].
    pub fn with_exact_events(self, allowed: bool) -> Informed<'a> {
        self.with_empty_cells(&mut []).with_exact_events(allowed)
    }

    async fn run<L: Link, const CHANNELS: usize, const WIDTH: usize>(
        mut self,
        mut extras: Extras<'_>,
        link: &'a L,
        observer: &'a dyn Fn(Event),
    ) -> Result<Outcome, Error> {
        self.limits.channels = self.limits.channels.min(CHANNELS);
        if memory::lanes(self.limits, &self.options) > WIDTH {
            return Err(Error::Misuse("this build has no room for so many folds"));
        }
        let Endpoint { party, team, .. } = self.seat;
        let Ready { setup, with_intervals, limits, mut channel, mut arena, features } =
            self.get_ready(&mut extras, link, observer).await?;
        let Setup { mut data, counts } = setup;
        let events = events(&data);
        if counts.fitting >> party & 1 == 0 {
            return Ok(Outcome { counts, events, fit: None, traffic: channel.traffic });
        }

        channel.members = counts.fitting;
        let is_published = data.options.intervals == IntervalMethod::Published;
        let with_tests = cfg!(feature = "joint-tests") && !extras.groups.is_empty();
        let selection = match data.options.estimator {
            Estimator::CompleteCase => Selection::none(),
            Estimator::Discom | Estimator::MeanFill if !(with_intervals || with_tests) => Selection::none(),
            _ => selection::find(&mut channel, &data, &mut arena).await?,
        };
        let mut folds = Folds::new(data.block.features, &mut arena);
        let mut stages = Stages::<L, CHANNELS, WIDTH>::new(channel, (&data, limits), selection, arena);
        let mut fit = None;
        let with_pilot = with_intervals && !is_published;
        let parts = [
            (Part::Fit, true),
            (Part::Refill, with_pilot || with_tests),
            (Part::Pilot, with_pilot),
            (Part::Intervals, with_pilot),
            (Part::Tests, with_tests),
        ];
        // A stage's future is large, and an unoptimized build keeps a copy on the stack for each place that awaits one.
        for &(part, _) in parts.iter().filter(|(_, is_needed)| *is_needed) {
            let width = match part {
                Part::Fit | Part::Pilot | Part::Tests => memory::lanes(limits, &data.options),
                Part::Refill | Part::Intervals => limits.batch,
            };
            stages
                .run(&data, width, async |fitters, arena| match part {
                    Part::Fit => {
                        #[cfg(feature = "assessment")]
                        let assessor = Assessor::new(&data, extras.assessment_room);
                        #[cfg(feature = "assessment")]
                        let keeper = Keeper(assessor.as_ref().map(|assessor| &assessor.held_out));
                        #[cfg(not(feature = "assessment"))]
                        let keeper = Keeper(None);
                        let choice = choose(fitters, keeper, arena).await?;
                        fit = Some(refit::refit(&mut fitters[0], &choice, keeper, features).await?);
                        #[cfg(feature = "assessment")]
                        if let (Some(assessor), Some(fit)) = (assessor, &fit) {
                            assessor.assess(&mut fitters[0], fit, features).await?;
                        }
                        #[cfg(feature = "discom")]
                        if with_intervals && is_published {
                            crate::inference::published::infer(fitters, limits.batch, features, arena)
                                .await?;
                        }
                        Ok(())
                    }
                    Part::Refill => {
                        refill::find_shifts(fitters, width, (features, extras.empty), arena).await
                    }
                    Part::Pilot => pilot::fit_folds(&mut fitters[0], &mut folds).await,
                    Part::Intervals => intervals::infer(fitters, width, &folds, features, arena).await,
                    #[cfg(feature = "joint-tests")]
                    Part::Tests => {
                        let (groups, known) =
                            ((extras.groups, &mut *extras.test_room), (&*features, &*extras.empty));
                        let batches = (limits.batch, &mut folds);
                        crate::inference::joint_test::test_groups(&mut fitters[0], batches, groups, known)
                            .await
                    }
                    #[cfg(not(feature = "joint-tests"))]
                    Part::Tests => Ok(()),
                })
                .await?;
            for cell in extras.empty.iter().filter(|cell| part == Part::Refill && cell.shift != 0.0) {
                data.block.shift(cell.feature as usize, cell.row as usize, cell.shift);
            }
        }
        let traffic = stages.traffic();
        Ok(Outcome { counts, events, fit: fit.filter(|_| team == 0), traffic })
    }

    async fn run_check(
        self,
        mut extras: Extras<'_>,
        link: &'a impl Link,
        observer: &'a dyn Fn(Event),
    ) -> Result<Outcome, Error> {
        let Ready { setup, channel, .. } = self.get_ready(&mut extras, link, observer).await?;
        Ok(Outcome { events: events(&setup.data), counts: setup.counts, fit: None, traffic: channel.traffic })
    }

    async fn get_ready<L: Link>(
        self,
        extras: &mut Extras<'_>,
        link: &'a L,
        observer: &'a dyn Fn(Event),
    ) -> Result<Ready<'a, L>, Error> {
        self.check_arguments(extras)?;
        let Extras { holders, empty, exact_events, adjusted, groups, .. } = extras;
        let Records { response, privacy, .. } = self.records;
        let has_events = self.options.family != Family::Gaussian && response.iter().any(|y| !y.is_nan());
        if has_events && privacy.level() > 0.0 && !*exact_events {
            return Err(Error::ExactEvents);
        }
        let Self { seat, options, limits, records, features, workspace } = self;
        let (mut arena, targets) = (Arena::new(workspace), records.targets);
        let mut channel = Channel::new(link, 0, seat, records.ids.len(), limits.batch, &mut arena);
        let agreed = handshake::agree(
            &mut channel,
            options,
            limits,
            &records,
            (holders.is_some(), groups.len(), !extras.assessment_room.is_empty()),
        )
        .await?;
        let setup = set_up(
            &mut channel,
            (options, agreed),
            (records, *holders, empty),
            adjusted,
            features,
            observer,
            &mut arena,
        )
        .await?;
        #[cfg(feature = "assessment")]
        if setup.counts.fitting & !agreed.assessing != 0 {
            extras.assessment_room = &mut [];
        }
        enough_rows(&setup.data, &setup.counts)?;
        let with_intervals =
            eligibility::admit(&mut channel, &setup.data, (targets, empty), groups, features).await?;
        Ok(Ready { setup, with_intervals, limits: agreed.limits, channel, arena, features })
    }

    fn check_arguments(&self, extras: &Extras) -> Result<(), Error> {
        let Extras { holders, empty, adjusted, groups, .. } = extras;
        let Self { seat, options, limits, records, .. } = self;
        seat.check()?;
        options.check()?;
        let (rows, features) = (records.ids.len(), self.features.len());
        Error::check_range("the number of rows", rows as f64, 0.0, MAX_SIZE as f64)?;
        Error::check_range("the number of features", features as f64, 0.0, MAX_SIZE as f64)?;
        Error::check_range("the number of channels", limits.channels as f64, 1.0, MAX_CHANNELS as f64)?;
        Error::check_range("the batch width", limits.batch as f64, 1.0, MAX_BATCH as f64)?;
        Error::check_range("the noise level", records.privacy.level(), 0.0, MAX_NOISE)?;
        let shape = Shape { rows, features, parties: seat.parties, limits: *limits };
        if records.response.len() != rows {
            return Err(Error::Misuse("there must be one response for each ID"));
        }
        let is_valid = |&holders: &u64| {
            holders >> seat.party & 1 == 1 && each(holders).all(|party| party < seat.parties)
        };
        if holders.is_some_and(|holders| holders.len() != rows || !holders.iter().all(is_valid)) {
            return Err(Error::Misuse(
                "each ID needs its holders, with this party among them and no unknown one",
            ));
        }
        let is_cell = |cell: &EmptyCell| (cell.feature as usize) < features && (cell.row as usize) < rows;
        if !(empty.iter().all(is_cell) && empty.is_sorted_by_key(|cell| cell.feature)) {
            return Err(Error::Misuse("empty cells must lie in the records, and be sorted by feature"));
        }
        if options.family == Family::Binomial
            && !records.response.iter().all(|&y| y == 0.0 || y == 1.0 || y.is_nan())
        {
            return Err(Error::Misuse("a binomial response must be 0 or 1"));
        }
        if records.values.len() < shape.values_len(options) {
            return Err(Error::Misuse("the values are shorter than `Shape::values_len`"));
        }
        if matches!(records.privacy, Privacy::Noise { gaps: Some(gaps), .. } if gaps.len() != features) {
            return Err(Error::Misuse("there must be one gap for each feature"));
        }
        if let Privacy::Perturbed { noise, exact, .. } = records.privacy
            && (noise.len() != features
                || options.exact_within && exact.map_or(0, <[_]>::len) < rows * features)
        {
            return Err(Error::Misuse(
                "each feature needs its noise, and its exact values for exact moments",
            ));
        }
        let targets = if let Targets::Only(targets) = records.targets { targets } else { &[] };
        if [targets, adjusted].iter().chain(*groups).any(|list| list.iter().any(|&index| index >= features)) {
            return Err(Error::Misuse("a target is not one of the features"));
        }
        #[cfg(feature = "joint-tests")]
        if !groups.is_empty() && extras.test_room.len() < shape.test_room_len() {
            return Err(Error::Workspace { needed: shape.test_room_len(), given: extras.test_room.len() });
        }
        #[cfg(feature = "assessment")]
        if let (needed, given @ 1..) = (shape.assessment_room_len(options), extras.assessment_room.len())
            && given < needed
        {
            return Err(Error::Workspace { needed, given });
        }
        let (needed, given) = (shape.workspace_len(options), self.workspace.len());
        if given < needed { Err(Error::Workspace { needed, given }) } else { Ok(()) }
    }
}

fn events(PreparedData { options, layout, .. }: &PreparedData) -> u64 {
    if options.family == Family::Gaussian { 0 } else { layout.totals_of(RowSet::LABELLED).sum as u64 }
}

fn enough_rows(data: &PreparedData, counts: &SampleCounts) -> Result<(), Error> {
    let PreparedData { options, layout, .. } = data;
    let complete = options.estimator == Estimator::CompleteCase;
    let tuned = match options.estimator {
        Estimator::MeanFill | Estimator::CompleteCase => options.lambda.is_none(),
        Estimator::Discom => options.lambda.and(options.alpha1).and(options.alpha2).is_none(),
        Estimator::Auto | Estimator::Refined => true,
    };
    let found = if complete { counts.complete } else { counts.labelled };
    let needed = if tuned { ROWS_TO_TUNE.max(layout.folds as u64) } else { ROWS_TO_FIT };
    if found < needed {
        return Err(Error::TooFewRows { found, needed, complete });
    }
    let rows = if complete { RowSet::COMPLETE } else { RowSet::LABELLED };
    if ROWS_PER_ADJUSTED * data.roles.adjusted > found as f64 {
        return Err(Error::Misuse(
            "too many features are adjusted for: each needs three individuals with a response",
        ));
    }
    let Totals { count, sum, .. } = layout.totals_of(rows);
    let found = if options.family == Family::Binomial { sum.min(count - sum) } else { sum } as u64;
    let needed = if tuned { layout.folds as u64 } else { 1 };
    if options.family != Family::Gaussian && found < needed {
        return Err(Error::TooFewEvents { found, needed });
    }
    for party in each(layout.fitting).filter(|_| options.exact_within && data.noise > 0.0) {
        let found =
            (0..layout.folds).map(|fold| layout.held(party).labelled_in(fold) as u64).min().unwrap_or(0);
        if found < ROWS_TO_HIDE_IN {
            return Err(Error::ExposedRows { party, found, needed: ROWS_TO_HIDE_IN });
        }
    }
    Ok(())
}

/// Tunes the estimator.
async fn choose<L: Link, const CHANNELS: usize>(
    fitters: &mut Fitters<'_, L, CHANNELS>,
    keeper: Keeper<'_, '_>,
    #[cfg_attr(not(feature = "discom"), allow(unused_variables))] arena: &mut Arena<'_>,
) -> Result<Choice, Error> {
    match fitters[0].data.options.estimator {
        Estimator::Auto | Estimator::Refined => auto::choose(fitters, keeper).await,
        Estimator::MeanFill | Estimator::CompleteCase => ordinary_lasso(fitters, keeper).await,
        #[cfg(feature = "discom")]
        Estimator::Discom => crate::estimators::discom::choose(fitters, keeper, &mut arena.temporary()).await,
        #[cfg(not(feature = "discom"))]
        Estimator::Discom => unreachable!("the handshake refuses what a build lacks"),
    }
}
