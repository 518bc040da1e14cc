\name{alb}
\alias{alb}
\alias{alb_check}
\title{Fit a sparse model across parties}
\description{
\code{alb} fits a sparse linear, logistic or Cox model to data frames that hold different measurements on partly
overlapping individuals. \code{alb_check} shows what a fit would use, and refuses what it would refuse, without fitting.
}
\usage{
alb(data, response, event = NULL, ..., family = NULL, infer = NULL,
    adjust = NULL, test = NULL, blocks = NULL)

alb_check(data, response, event = NULL, ...)
}
\arguments{
\item{data}{A named list with a data frame for each party, or one wide data frame. Rows are matched by ID: the first
column, the row names, or the column that \code{id} names. Matrices without row names are matched by position.}
\item{response}{The name of the column to predict, which may be a \code{Surv}. It can also be a call such as
\code{Surv(time, status)} on the frames' columns, a formula such as \code{y ~ .}, or, with one frame, the values.}
\item{event}{For a Cox model, the column that says whether each time in \code{response} is an event's or is censored.}
\item{...}{Any other option of the command \code{alb fit}, with underscores, such as \code{id}, \code{exclude},
\code{categorical}, \code{reference = c(smoking = "never")}, \code{missing = list(age = -1)}, \code{event_value},
\code{confidence}, \code{noise = c(csf = 0.5)}, \code{seed}, \code{threads} and \code{quiet}.}
\item{family}{\code{"gaussian"}, \code{"binomial"} or \code{"cox"}. By default the response decides.}
\item{infer}{\code{"all"}, or the features, parties or patterns that get confidence intervals.}
\item{adjust}{Features that stay in the model without a penalty.}
\item{test}{Groups for joint tests, each a party or a column. In a list, a vector of features is one group.}
\item{blocks}{For a wide frame, a named list with each block's columns, by name, pattern or position. By default,
columns that are empty together are a block.}
}
\details{
Factors and text become indicators. The commonest level is the reference, whatever the order of a factor's levels,
unless \code{reference} names another. A labelled column from \pkg{haven} is categorical if each of its values has a
label, unless \code{numeric} or \code{categorical} says otherwise. Values that SPSS declares as missing are missing.

A long fit shows its progress, and can be interrupted. Errors have the class \code{alb_error}, and also
\code{alb_input_error} if the data or the options were refused. Warnings have the class \code{alb_warning}.
}
\value{
\code{alb_check} returns text. \code{alb} returns a list of class \code{alb}, which \code{saveRDS} can keep, with:
\item{coefficients}{A data frame with a row for each feature. \code{coefficient} is the sparse one, which predicts.
\code{infer} adds the debiased \code{estimate}, \code{ci_low}, \code{ci_high}, \code{p_value} and more.}
\item{tests}{A row for each group in \code{test}.}
\item{paper_table}{The table for a paper, with counts and reference rows.}
\item{details}{The contents of \file{summary.json}: the family, the intercept, the counts, the held-out
\code{performance} and the traffic.}
\item{notes}{What was filled, encoded or dropped.}
}
\seealso{\code{\link{summary.alb}}, \code{\link{predict.alb}}, \code{\link{alb_save}}, \code{\link{alb_site_fit}}}
\examples{
study <- alb_example()
alb_check(study, "cognition")
alb(study, response = "cognition", infer = "all")

fit <- alb(alb_example("diagnosis"), "dementia", adjust = "apoe4", test = "pet")
fit$tests

if (requireNamespace("survival")) {
  alb(alb_example("onset"), Surv(years, diagnosed), infer = "csf")
}
}
