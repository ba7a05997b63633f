use rustls::crypto::CryptoProvider;

/// Using ring, as the product does, keeps the build to one provider.
pub(crate) fn provider() -> CryptoProvider {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds quickly and links statically")]
    rustls::crypto::ring::default_provider()
}

/// ureq takes its cryptography from the process.
pub(crate) fn install_provider() {
    // It fails only when one is installed already.
    let _ = provider().install_default();
}
