use std::time::Duration;

/// The status code and the body.
pub fn http_get(url: &str) -> Result<(u16, String), ureq::Error> {
    let config = ureq::Agent::config_builder().proxy(None).http_status_as_error(false);
    let mut response = config.timeout_global(Some(Duration::from_secs(30))).build().new_agent().get(url).call()?;
    Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
}
