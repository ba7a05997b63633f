//! Directories, archives and compression, told by their content. Nothing is unpacked to disk.

use std::{
    fs::{self, File},
    io::{BufReader, Cursor, Read, Seek},
    path::Path,
};

use flate2::bufread::MultiGzDecoder;

use super::{
    BUFFER_BYTES,
    loader::Loader,
    meter::{MOST_HELD, Meter},
    peek,
    problem::{FileError, Limit, Problem},
    text,
};

pub const MOST_DEPTH: usize = 32;
pub const MOST_FILES: usize = 1_000_000;

/// Each layer of packing costs as much depth as several directories.
const LAYER: usize = 4;
const ZIP_MARKS: [&[u8]; 2] = [b"PK\x03\x04", b"PK\x05\x06"];
const UNREAD_PACKING: [(&[u8], &str); 4] =
    [(b"\x28\xb5\x2f\xfd", "zstd"), (b"\xfd7zXZ\0", "xz"), (b"BZh", "bzip2"), (b"7z\xbc\xaf", "7z")];

/// Where a file is.
#[derive(Clone)]
pub struct Place {
    name: String,
    /// Within its directory or archive.
    path: String,
    depth: usize,
    /// Whether it was found in a directory or an archive, where it may have nothing to do with Kubernetes.
    is_member: bool,
}

pub struct Walker<'a> {
    loader: &'a mut Loader,
    meter: Meter,
    files: usize,
}

impl Place {
    pub fn named(name: &str) -> Self {
        Self { name: name.to_owned(), path: String::new(), depth: 0, is_member: false }
    }

    fn member(&self, name: &str) -> Self {
        Self {
            name: format!("{name} in {}", self.name),
            path: name.to_owned(),
            depth: self.depth + LAYER,
            is_member: true,
        }
    }

    pub fn fails(&self, problem: impl Into<Problem>) -> FileError {
        FileError { name: self.name.clone(), problem: problem.into() }
    }
}

impl<'a> Walker<'a> {
    pub fn new(loader: &'a mut Loader) -> Self {
        Self { loader, meter: Meter::default(), files: 0 }
    }

    pub fn path(&mut self, path: &Path, place: &Place) -> Result<(), FileError> {
        self.enter(place)?;
        let metadata = fs::metadata(path).map_err(|error| place.fails(error))?;
        if metadata.is_dir() {
            return self.directory(path, place);
        }
        let mut file = self.meter.stored(File::open(path).map_err(|error| place.fails(error))?);
        let mut mark = Vec::new();
        file.by_ref().take(4).read_to_end(&mut mark).map_err(|error| place.fails(error))?;
        match ZIP_MARKS.contains(&&mark[..]) && metadata.is_file() {
            true => self.zip(BufReader::new(file), place),
            false => self.unpack(&mut Cursor::new(mark).chain(file), place),
        }
    }

    pub fn stream(&mut self, input: impl Read, place: &Place) -> Result<(), FileError> {
        self.unpack(&mut self.meter.stored(input), place)
    }

    fn enter(&mut self, place: &Place) -> Result<(), FileError> {
        self.files += 1;
        match () {
            () if place.depth > MOST_DEPTH => Err(place.fails(Limit::Depth)),
            () if self.files > MOST_FILES => Err(place.fails(Limit::Files)),
            () => Ok(()),
        }
    }

    /// Links to directories, which can loop, are not followed, and pipes and devices, which can block, are not read.
    fn directory(&mut self, path: &Path, place: &Place) -> Result<(), FileError> {
        let entries = fs::read_dir(path)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>());
        let mut entries = entries.map_err(|error| place.fails(error))?;
        entries.sort();
        for entry in
            entries.iter().filter(|it| it.is_file() || (it.is_dir() && !it.is_symlink() && !it.ends_with(".git")))
        {
            let name = entry.display().to_string();
            self.path(entry, &Place { path: name.clone(), name, depth: place.depth + 1, is_member: true })?;
        }
        Ok(())
    }

    fn unpack(&mut self, input: &mut dyn Read, place: &Place) -> Result<(), FileError> {
        self.enter(place)?;
        let (head, mut input) = peek(BufReader::with_capacity(BUFFER_BYTES, input));
        if head.starts_with(b"\x1f\x8b") {
            let inside = Place { depth: place.depth + LAYER, ..place.clone() };
            return self.unpack(&mut self.meter.expanded(MultiGzDecoder::new(input)), &inside);
        }
        if head.get(257..262) == Some(b"ustar") {
            return self.tar(&mut input, place);
        }
        if ZIP_MARKS.iter().any(|mark| head.starts_with(mark)) {
            let mut held = Vec::new();
            input.take(MOST_HELD as u64 + 1).read_to_end(&mut held).map_err(|error| place.fails(error))?;
            return if held.len() > MOST_HELD {
                Err(place.fails(Limit::Held))
            } else {
                self.zip(Cursor::new(held), place)
            };
        }
        if let Some((_, packing)) = UNREAD_PACKING.iter().find(|(mark, _)| head.starts_with(mark)) {
            return if place.is_member { Ok(()) } else { Err(place.fails(Problem::Compression(packing))) };
        }
        self.loader.extent.begin_file(&place.path);
        text::load(input, self.loader, &self.meter, place.is_member).map_err(|problem| place.fails(problem))
    }

    fn tar(&mut self, input: &mut dyn Read, place: &Place) -> Result<(), FileError> {
        let cut_off = |meter: &Meter| Problem::Truncated(meter.stored_bytes());
        // The tar crate reports an early end in words only.
        let damaged = |error: std::io::Error, meter: &Meter| match Problem::from(error) {
            Problem::Io(error) if error.to_string().contains("EOF") || error.to_string().contains("entire block") => {
                cut_off(meter)
            }
            problem => problem,
        };
        let mut archive = tar::Archive::new(input);
        for entry in archive.entries().map_err(|error| place.fails(error))? {
            let mut entry = entry.map_err(|error| place.fails(damaged(error, &self.meter)))?;
            let member = place.member(&String::from_utf8_lossy(&entry.path_bytes()));
            if entry.header().entry_type().is_file() {
                self.unpack(&mut entry, &member)?;
            } else {
                self.enter(&member)?;
            }
        }
        // A whole archive ends in two empty blocks, of which only the first has been read.
        match archive.into_inner().read(&mut [0; 1]).map_err(|error| place.fails(error))? {
            0 => Err(place.fails(cut_off(&self.meter))),
            _ => Ok(()),
        }
    }

    fn zip(&mut self, input: impl Read + Seek, place: &Place) -> Result<(), FileError> {
        let damaged = |error: zip::result::ZipError| place.fails(Problem::Zip(error.to_string()));
        let mut archive = zip::ZipArchive::new(input).map_err(damaged)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(damaged)?;
            let member = place.member(&String::from_utf8_lossy(entry.name_raw()));
            if entry.is_file() {
                self.unpack(&mut self.meter.expanded(entry), &member)?;
            }
        }
        Ok(())
    }
}
