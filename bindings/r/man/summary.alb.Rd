\name{summary.alb}
\alias{summary.alb}
\alias{print.alb}
\alias{coef.alb}
\alias{confint.alb}
\alias{nobs.alb}
\alias{plot.alb}
\title{Views of a fit}
\description{
\code{print} shows what the command line would, and \code{summary} adds all features and notes. \code{plot} draws the
strongest features, per standard deviation or, after \code{\link{alb_load}}, per unit. \code{nobs} counts the
individuals with a response.
}
\usage{
\method{print}{alb}(x, ...)

\method{summary}{alb}(object, ...)

\method{coef}{alb}(object, type = c("sparse", "debiased"), intercept = FALSE, ...)

\method{confint}{alb}(object, parm, level = object$details$confidence, ...)

\method{nobs}{alb}(object, ...)

\method{plot}{alb}(x, most = 20, xlab = NULL, ...)
}
\arguments{
\item{x, object}{A fit.}
\item{type}{The sparse coefficients predict. The debiased ones are the centres of the intervals, and the ones to report.}
\item{intercept}{Whether to put the intercept first.}
\item{parm}{Features, by name or number. The default is all, with \code{NA} where \code{infer} left one out.}
\item{level}{It must be the fit's \code{confidence}.}
\item{most}{The most features to draw.}
\item{xlab}{The axis' label.}
\item{...}{For \code{plot}, graphical parameters.}
}
\value{
\code{coef} and \code{confint} have the features in the order of \code{object$coefficients}. A name that two parties
share is written \code{party:feature}. \code{plot} returns what it drew, invisibly.
}
\examples{
fit <- alb(alb_example(), "cognition", infer = "all")
summary(fit)
head(cbind(estimate = coef(fit, "debiased"), confint(fit)))
plot(fit, most = 10)
}
