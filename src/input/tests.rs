//! Tables in every form, against the clean one.
