#nullable enable
using System;

namespace Tickwire
{
    /// <summary>Takes an event that a player emitted. Its body lasts until the handler returns.</summary>
    public delegate void RelayEventCallback(uint sender, uint code, ReadOnlySpan<byte> body);

    /// <summary>Who gets a relay event. The default is everyone, the sender too.</summary>
    public readonly struct Audience
    {
        internal readonly TwRelayEmit Raw;

        Audience(TwRelayEmit raw) => Raw = raw;

        /// <summary>Every player, in the same order.</summary>
        public static Audience Everyone => default;

        /// <summary>Whoever leads when it arrives.</summary>
        public static Audience Leader => new(new TwRelayEmit { to_leader = true });

        /// <summary>One player.</summary>
        public static Audience Seat(uint seat) => new(new TwRelayEmit { to_seat = NotZero(seat, nameof(seat)) });

        /// <summary>Those who see one of the sender's entities, as its drawn timeline reaches the event.</summary>
        public static Audience WatchersOf(uint id) => new(new TwRelayEmit { to_watchers_of = NotZero(id, nameof(id)) });

        // The library would take 0 for everyone, and a private event must not leak.
        static uint NotZero(uint value, string name) => value != 0 ? value : throw new ArgumentOutOfRangeException(name);
    }

    /// <summary>How one player did in a relay match.</summary>
    public readonly struct Standing
    {
        internal readonly uint Seat, Rank;
        internal readonly double? Score;
        internal readonly string? StatsJson;

        /// <summary>A player's line. They may have left.</summary>
        /// <param name="seat">Their seat.</param>
        /// <param name="rank">1 is first, and 0 is unranked.</param>
        /// <param name="score">Their points or time.</param>
        /// <param name="statsJson">A JSON object of at most 4 KiB.</param>
        public Standing(uint seat, uint rank, double? score = null, string? statsJson = null) =>
            (Seat, Rank, Score, StatsJson) = (seat, rank, score, statsJson);
    }
}
