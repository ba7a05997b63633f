//! The image archives that every node imports when it boots.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
};

use serde_json::json;
use sha2::{Digest, Sha256};
use tar::{Builder, EntryType, Header};

use super::requirements::static_busybox;
use crate::{Error, Result, files, programs::architecture, sandbox::Sandbox};

/// The image that every real node has: the host's static busybox. By default it sleeps.
pub const BUSYBOX_IMAGE: &str = "lab.test/busybox:1";

pub(super) fn write_busybox(sandbox: &Sandbox) -> Result<()> {
    let busybox = static_busybox().ok_or_else(|| Error::io("find a static busybox")(io::ErrorKind::NotFound.into()))?;
    let applets = sandbox.run(sandbox.command(&busybox).arg("--list"))?;
    let archive = busybox_archive(&files::read(&busybox)?, &applets).map_err(Error::io("build the busybox image"))?;
    files::write(&sandbox.dir().join("images/0000.tar"), archive)
}

/// Keeps a copy for later boots. Archives are numbered, so that the last one with a given tag wins then as well.
pub(crate) fn store_image(sandbox: &Sandbox, archive: &Path) -> Result<PathBuf> {
    let dir = sandbox.dir().join("images");
    let store = || -> io::Result<PathBuf> {
        let mut source = File::open(archive)?;
        let mut copy = tempfile::NamedTempFile::new_in(sandbox.dir())?;
        io::copy(&mut source, &mut copy)?;
        let mut number = 1;
        loop {
            let path = dir.join(format!("{number:04}.tar"));
            match copy.persist_noclobber(&path) {
                Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => copy = taken.file,
                result => return result.map(|_| path).map_err(io::Error::from),
            }
            number += 1;
        }
    };
    store().map_err(Error::io(format!("copy {} to the real nodes", archive.display())))
}

fn busybox_archive(busybox: &[u8], applets: &str) -> io::Result<Vec<u8>> {
    let mut layer = Builder::new(Vec::new());
    append_file(&mut layer, "bin/busybox", busybox)?;
    for applet in applets.split_whitespace().filter(|&applet| applet != "busybox") {
        layer.append_link(&mut header(EntryType::Symlink, 0), format!("bin/{applet}"), "busybox")?;
    }
    let layer = layer.into_inner()?;

    let config = json!({
        "architecture": architecture(), "os": "linux",
        "config": {"Cmd": ["sleep", "inf"], "Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{:x}", Sha256::digest(&layer))]},
    });
    let manifest = json!([{"Config": "config.json", "RepoTags": [BUSYBOX_IMAGE], "Layers": ["layer.tar"]}]);
    let mut archive = Builder::new(Vec::new());
    append_file(&mut archive, "layer.tar", &layer)?;
    append_file(&mut archive, "config.json", config.to_string().as_bytes())?;
    append_file(&mut archive, "manifest.json", manifest.to_string().as_bytes())?;
    archive.into_inner()
}

fn append_file(archive: &mut Builder<Vec<u8>>, path: &str, contents: &[u8]) -> io::Result<()> {
    archive.append_data(&mut header(EntryType::Regular, contents.len()), path, contents)
}

fn header(kind: EntryType, size: usize) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(0o755);
    header.set_size(size as u64);
    header
}
