#nullable enable
using UnityEngine;

namespace Tickwire
{
    /// <summary>While this client owns the entity, reports its transform and obeys the server's corrections.</summary>
    [DefaultExecutionOrder(-110)] // Reports before the connection flushes.
    public sealed class OwnedTransform : MonoBehaviour
    {
        /// <summary>The entity.</summary>
        public EntityLink? Link { get; private set; }

        internal void Bind(EntityLink link)
        {
            Link = link;
            link.Placed += Place;
        }

        void Place(Placement placement) => transform.MoveTo(placement);

        void LateUpdate() =>
            Link?.Report(transform.position.ToNumerics(), transform.rotation.ToNumerics(), Time.unscaledDeltaTime);

        void OnDestroy()
        {
            if (Link != null) Link.Placed -= Place;
        }
    }
}
