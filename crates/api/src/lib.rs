//! Holdup's findings, report and custom resources.
