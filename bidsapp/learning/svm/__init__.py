"""Feature selection and support vector machines."""
