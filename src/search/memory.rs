//! The memory of the machine and of this process.

use std::sync::LazyLock;

use sysinfo::{MemoryRefreshKind, System};

/// Returns the memory of the machine, or the limit of the container if that is lower.
pub(super) fn get_total_bytes() -> u64 {
    static TOTAL_BYTES: LazyLock<u64> = LazyLock::new(|| {
        let Ok(mut system) = System::new() else { return u64::MAX };
        system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
        let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
        if total == 0 { u64::MAX } else { total }
    });
    *TOTAL_BYTES
}

/// Returns the resident set size of this process, or 0 if the platform does not report it. A run polls this, and
/// `sysinfo` would read several files each time.
pub(super) fn get_resident_bytes() -> u64 {
    memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem as u64)
}
