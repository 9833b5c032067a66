#nullable enable

namespace Tickwire
{
    /// <summary>An entity, as it is to be drawn in this frame.</summary>
    public readonly struct Entity
    {
        // The only field, so that the library can fill an array of these directly.
        readonly TwEntity raw;

        internal Entity(in TwEntity raw) => this.raw = raw;

        /// <summary>A predicted entity has a temporary one.</summary>
        public uint Id => raw.id;

        /// <summary>Its place in <see cref="Room.Kinds"/>.</summary>
        public int KindIndex => (int)raw.kind;

        /// <summary>Smoothed; or if this client reports its moves, where it was last reported or put.</summary>
        public Placement Placement => new(raw.transform);

        /// <summary>The seat of the player who moves it, or 0 if the server does.</summary>
        public uint Owner => raw.owner;

        /// <summary>The key of this client's command that made it, or 0.</summary>
        public uint Key => raw.key;

        /// <summary>Whether this client moves it.</summary>
        public bool IsOwn => raw.own;

        /// <summary>Whether it is a prediction that the room has not confirmed.</summary>
        public bool IsPredicted => raw.predicted;

        /// <summary>Whether the game's step moves it, so that its owner sends inputs and reports no moves.</summary>
        public bool KindIsPredicted => raw.kind_is_predicted;
    }
}
