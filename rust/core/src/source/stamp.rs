use std::fs::Metadata;

use serde::{Serialize, Serializer};

/// The parts of a file's status that change when the file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub device: u64,
    pub inode: u64,
    pub size: u64,
    pub mtime_ns: i64,
    pub ctime_ns: i64,
    pub mode: u32,
}

impl Serialize for Stamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self {
            device,
            inode,
            size,
            mtime_ns,
            ctime_ns,
            mode,
        } = self;
        (device, inode, size, mtime_ns, ctime_ns, mode).serialize(serializer)
    }
}

#[cfg(unix)]
impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let nanoseconds =
            |seconds: i64, rest| seconds.saturating_mul(1_000_000_000).saturating_add(rest);
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
            size: metadata.size(),
            mtime_ns: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            ctime_ns: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
            mode: metadata.mode(),
        }
    }
}

#[cfg(not(unix))]
impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Self {
        let nanoseconds = |time: std::io::Result<std::time::SystemTime>| {
            let since_epoch = time.ok()?.duration_since(std::time::UNIX_EPOCH).ok()?;
            i64::try_from(since_epoch.as_nanos()).ok()
        };
        Self {
            device: 0,
            inode: 0,
            size: metadata.len(),
            mtime_ns: nanoseconds(metadata.modified()).unwrap_or(0),
            ctime_ns: nanoseconds(metadata.created()).unwrap_or(0),
            mode: 0,
        }
    }
}
