#nullable enable
using UnityEngine;

namespace Tickwire
{
    /// <summary>While somebody else or a predicted step moves the entity, puts its transform where it is to be drawn.</summary>
    [DefaultExecutionOrder(-90)] // After the connection updates, and before the game's own scripts.
    public sealed class RemoteTransform : MonoBehaviour
    {
        /// <summary>The entity.</summary>
        public EntityLink? Link { get; private set; }

        internal void Bind(EntityLink link) => Link = link;

        void Update()
        {
            if (Link != null && Link.TryFollow(out Placement placement)) transform.MoveTo(placement);
        }
    }
}
