#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Tickwire
{
    /// <summary>An entity of a predicted kind, as a step sees it. Take it by <c>ref</c>, to change it in place.</summary>
    public unsafe struct Body
    {
        /// <summary>The longest state.</summary>
        public const int MaxStateBytes = 512;

        // The only field, so that the library can fill an array of these directly.
        TwBody raw;

        /// <summary>The entity.</summary>
        public readonly uint Id => raw.id;

        /// <summary>Its place in <see cref="Room.Kinds"/>.</summary>
        public readonly int KindIndex => (int)raw.kind;

        /// <summary>The seat of the player whose inputs it gets, or 0.</summary>
        public readonly uint Owner => raw.owner;

        /// <summary>Its owner's input for this tick. Another player's is the last that is known.</summary>
        public readonly TickInput Input => new() { Raw = raw.input };

        /// <summary>A body that is left beyond its kind's range, or not finite, stops where it was.</summary>
        public Placement Placement
        {
            readonly get => new(raw.transform);
            set => raw.transform = value.ToNative();
        }

        /// <summary>In the game's own encoding. Bytes that differ from the server's cause a rollback.</summary>
        public Span<byte> State => MemoryMarshal.CreateSpan(ref raw.state[0], (int)raw.state_length);

        /// <summary>Replaces the state with one of any length up to <see cref="MaxStateBytes"/>.</summary>
        public void SetState(ReadOnlySpan<byte> state)
        {
            if (state.Length > MaxStateBytes) throw new ArgumentException("It is over 512 bytes.", nameof(state));
            raw.state_length = (uint)state.Length;
            state.CopyTo(State);
        }

        /// <summary>Moves it so that it is not drawn on the way.</summary>
        public void Teleport(in Placement to)
        {
            Placement = to;
            raw.teleported = true;
        }
    }
}
