#nullable enable

namespace Tickwire
{
    /// <summary>A player or a spectator in the room. The <see cref="Room"/> gives their name and state.</summary>
    public readonly struct Player
    {
        // The only field, so that the library can fill an array of these directly.
        readonly TwPlayer raw;

        internal Player(in TwPlayer raw) => this.raw = raw;

        /// <summary>Their seat, which the room never gives twice.</summary>
        public uint Seat => raw.seat;

        /// <summary>Their team, counted from 0. It is null without teams, and for a spectator.</summary>
        public uint? Team => raw.has_team ? raw.team : null;

        /// <summary>Their round trip in seconds, as the room measures it.</summary>
        public float Ping => raw.ping;

        /// <summary>False while their seat is held.</summary>
        public bool IsConnected => raw.connected;

        /// <summary>Whether they are ready to play on the present map.</summary>
        public bool IsLoaded => raw.loaded;

        /// <summary>Whether their name is the one that their account has registered, which nobody else can use.</summary>
        public bool NameIsRegistered => raw.name_is_registered;
    }
}
