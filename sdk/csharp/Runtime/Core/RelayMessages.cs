#nullable enable
using System;

namespace Tickwire
{
    /// <summary>Takes an event that a player emitted. Its body lasts until the handler returns.</summary>
    public delegate void RelayEventCallback(uint sender, uint code, ReadOnlySpan<byte> body);

    /// <summary>Who gets a relay event, an entity or a private state. The default is everyone, the sender too.</summary>
    public readonly struct Audience
    {
        internal readonly TwRelayEmit Raw;

        Audience(TwRelayEmit raw) => Raw = raw;

        /// <summary>Every player and spectator.</summary>
        public static Audience Everyone => default;

        /// <summary>Whoever leads when it arrives.</summary>
        public static Audience Leader => new(new TwRelayEmit { to_leader = true });

        /// <summary>One player.</summary>
        public static Audience Seat(uint seat) => new(new TwRelayEmit { to_seat = NotZero(seat, nameof(seat)) });

        /// <summary>Those who see one of the sender's entities, as its drawn timeline reaches the event.</summary>
        public static Audience WatchersOf(uint id) => new(new TwRelayEmit { to_watchers_of = NotZero(id, nameof(id)) });

        /// <summary>Every player, and no spectator.</summary>
        public static Audience Players => Of(Native.TW_AUDIENCE_PLAYERS);

        /// <summary>Every spectator, and no player.</summary>
        public static Audience Spectators => Of(Native.TW_AUDIENCE_SPECTATORS);

        /// <summary>Those who are near the entity or the player. For an event, use <see cref="WatchersOf"/>.</summary>
        public static Audience Nearby => Of(Native.TW_AUDIENCE_NEARBY);

        /// <summary>The owner alone.</summary>
        public static Audience Owner => Of(Native.TW_AUDIENCE_OWNER);

        /// <summary>Whichever team the owner is on. For an event, use <see cref="Team"/>.</summary>
        public static Audience OwnersTeam => Of(Native.TW_AUDIENCE_OWNERS_TEAM);

        /// <summary>Whoever is on this team, counted from 0.</summary>
        public static Audience Team(uint team) => Of(Native.TW_AUDIENCE_TEAM, team);

        /// <summary>The seats that this player has given to <see cref="Relay.SetGroup"/>.</summary>
        public static Audience Group(uint group) => Of(Native.TW_AUDIENCE_GROUP, group);

        /// <summary>As the audience of an entity or a private state.</summary>
        internal TwRelayAudience Lasting()
        {
            if (Raw.to_leader || Raw.to_watchers_of != 0)
                throw new ArgumentException("only an event can be for the leader or for an entity's watchers");
            if (Raw.to_seat != 0) return Of(Native.TW_AUDIENCE_SEAT, Raw.to_seat).Raw.to;
            return Raw.to.kind != 0 ? Raw.to : Of(Native.TW_AUDIENCE_EVERYONE).Raw.to;
        }

        static Audience Of(uint kind, uint number = 0) =>
            new(new TwRelayEmit { to = new TwRelayAudience { kind = kind, number = number } });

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
