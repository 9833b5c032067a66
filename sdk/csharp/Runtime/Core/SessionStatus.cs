#nullable enable
using System;
using System.Collections.Generic;

namespace Tickwire
{
    /// <summary>How a session stood at its last update. Times are in seconds.</summary>
    public readonly struct SessionStatus
    {
        readonly TwStatus raw;
        readonly IReadOnlyList<string>? waitingFor;

        internal SessionStatus(in TwStatus raw, IReadOnlyList<string>? waitingFor)
        {
            this.raw = raw;
            this.waitingFor = waitingFor;
        }

        /// <summary>Where the session is.</summary>
        public Phase Phase => raw.phase;

        /// <summary>Why it ended.</summary>
        public EndReason EndReason => raw.end_reason;

        /// <summary>While queued, counting from 1. It is 0 while a party waits for its leader.</summary>
        public ulong QueuePosition => raw.queue_position;

        /// <summary>While queued, if the queue is moving.</summary>
        public float? EstimatedWait => raw.estimated_wait < 0 ? null : raw.estimated_wait;

        /// <summary>While queued, the ids of the party's members who have not asked to join yet.</summary>
        public IReadOnlyList<string> WaitingFor => waitingFor ?? Array.Empty<string>();

        /// <summary>This player's seat.</summary>
        public uint Seat => raw.seat;

        /// <summary>Whether the room has heard that this client is ready to play.</summary>
        public bool IsLoaded => raw.loaded;

        /// <summary>Whether play is on UDP, and not TCP.</summary>
        public bool IsOnUdp => raw.udp;

        /// <summary>The room's time, on the synced clock. It never runs backwards.</summary>
        public double Now => raw.now;

        /// <summary>The time since the update before, on that clock.</summary>
        public float DeltaTime => raw.dt;
    }

    /// <summary>How the link is doing. Times are in seconds, and counts are totals since the session began.</summary>
    public readonly struct SessionStats
    {
        readonly TwStats raw;

        internal SessionStats(in TwStats raw) => this.raw = raw;

        /// <summary>The smoothed round trip.</summary>
        public float Ping => raw.ping;

        /// <summary>The mean deviation in the delay of the room's packets.</summary>
        public float Jitter => raw.jitter;

        /// <summary>The share of the room's packets that are lost, from 0 to 1.</summary>
        public float Loss => raw.loss;

        /// <summary>How far behind the synced clock near entities are drawn.</summary>
        public float BackTime => raw.back_time;

        /// <summary>UDP payload and game packets over TCP, received.</summary>
        public ulong BytesDown => raw.bytes_down;

        /// <summary>The same, sent.</summary>
        public ulong BytesUp => raw.bytes_up;

        /// <summary>The room's packets that have been applied.</summary>
        public ulong Snapshots => raw.snapshots;

        /// <summary>How many times an entity's error was too large to blend.</summary>
        public ulong Snaps => raw.snaps;

        /// <summary>How many times play has moved to UDP.</summary>
        public uint UdpBindings => raw.udp_bindings;

        /// <summary>How many times the connection was lost or cut.</summary>
        public uint ConnectionsLost => raw.connections_lost;

        /// <summary>How many times the seat was reclaimed.</summary>
        public uint Resumes => raw.resumes;

        /// <summary>How long this client's inputs wait in the room before their ticks.</summary>
        public float InputBuffer => raw.input_buffer;

        /// <summary>How many times the room's state differed from what was predicted.</summary>
        public ulong Rollbacks => raw.rollbacks;
    }
}
