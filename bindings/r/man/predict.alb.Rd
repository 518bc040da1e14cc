\name{predict.alb}
\alias{predict.alb}
\title{Predict for individuals with any of the blocks}
\description{Predicts for everyone in any of the frames. Whole parties may be absent.}
\usage{
\method{predict}{alb}(object, newdata,
        type = c("prediction", "response", "link", "lp", "risk", "survival", "table"),
        interval = FALSE, at = NULL, ...)
}
\arguments{
\item{object}{A fit.}
\item{newdata}{A named list of data frames, or one frame with the columns of any of the parties.}
\item{type}{\code{"prediction"} is the mean, the probability of the event, or the log relative hazard. \code{"link"}
and \code{"lp"} are the linear predictor. \code{"response"} is the mean, the probability, or the relative hazard, which is
also \code{"risk"}. \code{"survival"} is the probability of no event up to the times \code{at}. \code{"table"} is the
data frame that the command \code{alb predict} would write.}
\item{interval}{\code{TRUE} or \code{"prediction"} adds 95\% intervals: for a numeric response, or else for the true
probability or hazard.}
\item{at}{Times, for a Cox model.}
\item{...}{Other options of \code{alb predict}, such as \code{id} and \code{missing}.}
}
\value{
A vector named by ID, or a matrix for intervals and for survival. A table has the attributes \code{notes} and
\code{summary}, which gives the error if \code{newdata} has the true responses. Rows are in the frames' order if all list the same individuals alike, and otherwise sorted by ID.
}
\examples{
study <- alb_example("onset")
fit <- alb(study, "years", event = "diagnosed")
head(predict(fit, study[c("csf", "mri")], type = "risk"))
head(predict(fit, study$mri, type = "survival", at = c(2, 5)))
}
