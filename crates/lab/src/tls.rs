/// ureq takes its cryptography from the process. Using ring, as the product does, keeps the build to one provider.
pub(crate) fn install_provider() {
    // It fails only when one is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly and links statically")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}
