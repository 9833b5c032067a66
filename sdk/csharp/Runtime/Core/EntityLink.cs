#nullable enable
using System;
using System.Numerics;

namespace Tickwire
{
    /// <summary>Ties one entity to whatever shows it in an engine's scene, whoever owns it at the time.</summary>
    public sealed class EntityLink
    {
        readonly Session session;
        Placement last;

        internal EntityLink(Session session, in Entity entity)
        {
            (this.session, Id, Kind) = (session, entity.Id, session.Room.Kinds[entity.KindIndex]);
            last = entity.Placement;
        }

        /// <summary>The server put this client's entity somewhere, or handed it over: move its view there.</summary>
        public event Action<Placement>? Placed;

        /// <summary>It changes when a prediction is confirmed.</summary>
        public uint Id { get; internal set; }

        /// <summary>The name of its kind.</summary>
        public string Kind { get; }

        /// <summary>Whether this client moves it now.</summary>
        public bool IsOwn => TryGet(out Entity entity) && entity.IsOwn;

        /// <summary>The entity in this frame, unless it or its session has gone.</summary>
        public bool TryGet(out Entity entity)
        {
            entity = default;
            return session.IsOpen && session.Room.TryGetEntity(Id, out entity);
        }

        /// <summary>Where to draw it, unless this client reports its moves.</summary>
        public bool TryFollow(out Placement placement)
        {
            bool follows = TryGet(out Entity entity) && !IsReported(entity);
            placement = entity.Placement;
            return follows;
        }

        /// <summary>If this client reports its moves, says where it is, with velocities from where it was a frame ago.</summary>
        public void Report(Vector3 position, Quaternion rotation, float deltaTime)
        {
            if (!TryGet(out Entity entity) || !IsReported(entity)) return;
            var now = new Placement { Position = position, Rotation = rotation };
            if (deltaTime > 0)
            {
                now.Velocity = (position - last.Position) / deltaTime;
                now.AngularVelocity = Turn(last.Rotation, rotation) / deltaTime;
            }
            session.Room.ReportMove(Id, now);
            last = now;
        }

        internal void Place()
        {
            if (!TryGet(out Entity entity)) return;
            last = entity.Placement;
            Placed?.Invoke(last);
        }

        static bool IsReported(in Entity entity) => entity.IsOwn && !entity.KindIsPredicted;

        /// <summary>The axis of the shorter turn, scaled by its angle.</summary>
        static Vector3 Turn(Quaternion from, Quaternion to)
        {
            Quaternion turn = to * Quaternion.Conjugate(from);
            Vector3 axis = new Vector3(turn.X, turn.Y, turn.Z) * (turn.W < 0 ? -1 : 1);
            float sine = axis.Length();
            return sine > 0 ? axis * (2 * MathF.Atan2(sine, MathF.Abs(turn.W)) / sine) : Vector3.Zero;
        }
    }
}
