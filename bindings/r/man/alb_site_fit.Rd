\name{alb_site_fit}
\alias{alb_site_fit}
\alias{alb_site_check}
\alias{alb_site_key}
\alias{alb_site_predict}
\title{Join a study as one site}
\description{
Each site keeps its data on its own machine, and makes the same call with the same study file, from R, Python or the
command line. A call waits for the others. \code{alb_site_check} matches IDs and shows what a fit would send, without
sending any value.
}
\usage{
alb_site_key(identity)

alb_site_check(data, study, identity, noise, ...)

alb_site_fit(data, study, identity, noise, ...)

alb_site_predict(fit, data, study, identity, noise, ...)
}
\arguments{
\item{identity}{The folder of this site's secret key, which \code{alb_site_key} makes if there is none.}
\item{data}{This site's data frame.}
\item{study}{The study file, which names the sites' public keys, the response and the other options of the fit.}
\item{noise}{This site's noise, in standard deviations of each column. At 0 the others can reconstruct its columns.}
\item{fit}{This site's result of \code{alb_site_fit}.}
\item{...}{Other options of the command \code{alb site}, such as \code{id}, \code{exclude}, \code{wait} and \code{proxy}.}
}
\value{
In order: the public key, text, a fit with this site's part of the model, and a data frame of predictions for this
site's individuals.
}
\examples{
identity <- tempfile()
alb_site_key(identity)
\dontrun{
fit <- alb_site_fit(mri, "study.toml", identity, noise = 0.5)
}
}
