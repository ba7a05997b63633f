//! The certificates, tokens and kubeconfigs of one lab.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use serde_json::json;

use crate::{
    Api, Error, Result, files,
    real_nodes::{HUB_ADDRESS, SERVICE_ADDRESS},
};

/// Writes credentials into a lab's directory. The API server reads the tokens once, so add every user before it starts.
pub(crate) struct Credentials {
    dir: PathBuf,
    authority_der: Vec<u8>,
    token_table: String,
}

impl Credentials {
    pub(crate) fn generate(dir: &Path) -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.distinguished_name.push(DnType::CommonName, "lab-ca");
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let names = ["127.0.0.1", HUB_ADDRESS, SERVICE_ADDRESS, "kubernetes.default.svc"];
        let mut server = CertificateParams::new(names.map(str::to_owned))?;
        server.distinguished_name.push(DnType::CommonName, "kube-apiserver");
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let server_key = KeyPair::generate()?;
        let account_key = KeyPair::generate()?;

        files::write(&dir.join("ca.crt"), authority.pem())?;
        files::write(&dir.join("server.crt"), server.signed_by(&server_key, &authority)?.pem())?;
        files::write(&dir.join("server.key"), server_key.serialize_pem())?;
        files::write(&dir.join("accounts.key"), account_key.serialize_pem())?;
        files::write(&dir.join("accounts.pub"), account_key.public_key_pem())?;
        Ok(Self { dir: dir.to_owned(), authority_der: authority.der().to_vec(), token_table: String::new() })
    }

    /// Writes the administrator's kubeconfig, and returns a client with the same rights.
    pub(crate) fn add_administrator(&mut self, kubeconfig: &Path, server: &str) -> Result<Api> {
        let token = self.add_user(kubeconfig, server, "admin", "system:masters")?;
        Ok(Api::new(server, &self.authority_der, &token))
    }

    /// Writes the user's kubeconfig, and returns the token.
    pub(crate) fn add_user(&mut self, kubeconfig: &Path, server: &str, user: &str, group: &str) -> Result<String> {
        let token = new_token()?;
        self.token_table.push_str(&format!("{token},{user},{user},{group}\n"));
        files::write(&self.dir.join("tokens.csv"), &self.token_table)?;
        write_kubeconfig(kubeconfig, &self.dir, server, user, &token)?;
        Ok(token)
    }
}

pub(crate) fn write_kubeconfig(path: &Path, lab_dir: &Path, server: &str, user: &str, token: &str) -> Result<()> {
    let authority = lab_dir.join("ca.crt");
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": {"server": server,
            "certificate-authority": authority.to_string_lossy()}}],
        "users": [{"name": user, "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": user}}],
    });
    files::write(path, config.to_string())
}

/// Other users of the machine can reach the API port, so a token must not be guessable.
fn new_token() -> Result<String> {
    let mut bytes = [0; 16];
    File::open("/dev/urandom")
        .and_then(|mut source| source.read_exact(&mut bytes))
        .map_err(Error::io("read /dev/urandom"))?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}
