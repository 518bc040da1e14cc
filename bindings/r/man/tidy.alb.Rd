\name{tidy.alb}
\alias{tidy.alb}
\alias{glance.alb}
\title{A fit for broom}
\description{\code{tidy} gives a row for each feature, and \code{glance} one for the fit, with its held-out
\code{r.squared} and \code{rmse}, \code{auc} or \code{concordance}.}
\usage{
\method{tidy}{alb}(x, conf.int = TRUE, conf.level = x$details$confidence,
     exponentiate = FALSE, ...)

\method{glance}{alb}(x, ...)
}
\arguments{
\item{x}{A fit.}
\item{conf.int}{Whether to add the intervals, if the fit has any.}
\item{conf.level}{It must be the fit's \code{confidence}.}
\item{exponentiate}{Whether to give odds or hazard ratios.}
\item{...}{Not used.}
}
\value{
A tibble. In a fit with \code{infer}, \code{estimate} is the debiased estimate and \code{sparse} the coefficient that
predicts. In any other, \code{estimate} is the sparse coefficient.
}
\examples{
if (requireNamespace("broom")) {
  fit <- alb(alb_example("diagnosis"), "dementia", infer = "csf")
  print(broom::tidy(fit, exponentiate = TRUE))
  print(broom::glance(fit))
}
}
