//! What Auto Scaling's lifecycle states mean. They stay text, so that a new one passes through.

pub const IN_SERVICE: &str = "InService";

pub fn is_warm(state: &str) -> bool {
    state.starts_with("Warmed:")
}

/// In the warm pool, and neither entering nor leaving it.
pub fn is_warmed_up(state: &str) -> bool {
    matches!(state, "Warmed:Stopped" | "Warmed:Running" | "Warmed:Hibernated")
}

/// Whether it counts towards the desired capacity, which warm, standby and departing instances do not.
pub fn fills_capacity(state: &str) -> bool {
    matches!(
        state.split(':').next(),
        Some(IN_SERVICE | "Pending" | "ReplacingRootVolume" | "RootVolumeReplaced")
    )
}
